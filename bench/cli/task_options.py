"""The flags that describe a task."""

from bench.cli.options import Group

_TEXTS = list[str]
ONE_TASK: Group = ("What to tune", {"task": (str, "--task", "NAME", "A built-in or registered task.")})
DATA: Group = (
    "A dataset of your own",
    {
        "data": (str, "--data", "FILE", "CSV, TSV, space-aligned text, Parquet, xlsx or ARFF; also zipped."),
        "target": (str, "--target", "COLUMN", "The column to predict: its name, its number, or `last`."),
        "kind": (str, "--kind", "KIND", "regression or classification."),
        "positive": (str, "--positive", "LABEL", "The class of interest. The default is the rare one."),
        "drop": (_TEXTS, "--drop", "COLUMN", "Leave a column out."),
        "keep": (_TEXTS, "--keep", "COLUMN", "Use a column that would be left out."),
        "categorical": (_TEXTS, "--categorical", "COLUMN", "Read numbers as categories, here or in a table."),
        "group": (str, "--group", "COLUMN", "Keep each group's rows on one side of every split."),
        "time": (str, "--time", "COLUMN", "Use forward folds, and test on the latest rows."),
        "weight": (str, "--weight", "COLUMN", "How much each row counts, in training and in scores."),
        "min_class_rows": (int, "--min-class-rows", "N", "Leave out classes with fewer rows."),
    },
)
XGBOOST: Group = (
    "Cross-validation: --data, and the XGBoost tasks",
    {
        "metric": (str, "--metric", "NAME", "Any scikit-learn scorer."),
        "space": (str, "--space", "FILE", "A ConfigSpace file: JSON, YAML or PCS."),
        "fixed": (_TEXTS, "--set", "NAME=VALUE", "A setting of the learner that holds in every trial."),
        "folds": (int, "--folds", "N", "The default is 5, and 3 on built-in tasks."),
        "test_size": (float, "--test-size", "SHARE", "The share of rows held out. The default is 0.3."),
        "split_seed": (int, "--split-seed", "N", "Seeds the test split. The default is 420."),
        "fold_seed": (int, "--fold-seed", "N", "Seeds the folds. The default is 42."),
        "stratify": (bool, "--stratify/--no-stratify", "", "Keep the classes' shares in every split."),
        "shuffle": (bool, "--shuffle/--no-shuffle", "", "Shuffle the rows before making the folds."),
    },
)
OBJECTIVE: Group = (
    "Another learner, or an objective of your own",
    {
        "learner": (
            str,
            "--learner",
            "NAME",
            "What to tune on --data: xgboost, svm, forest, mlp, knn, elastic-net, or FILE.py:NAME with --space.",
        ),
        "objective": (str, "--objective", "FILE.py:NAME", "A function of a configuration; goes with --space."),
    },
)
DIRECTION: Group = (
    "What counts as better, for --objective and --table",
    {
        "maximize": (_TEXTS, "--maximize", "[NAME]", "Higher is better. With several scores, name each such score."),
        "no_maximize": (bool, "--no-maximize", "", "Lower is better, which is the default."),
    },
)
GOALS: Group = (
    DIRECTION[0],
    {
        "score": (_TEXTS, "--score", "NAME", "The column or returned value to optimise. Repeat it for trade-offs."),
        **DIRECTION[1],
        "at_most": (_TEXTS, "--at-most", "NAME=LIMIT", "Count a trial only if this value is no higher."),
        "at_least": (_TEXTS, "--at-least", "NAME=LIMIT", "Count a trial only if this value is no lower."),
    },
)
COSTS: Group = (
    "What a trial costs, for --objective and --table",
    {
        "cost": (str, "--cost", "NAME", "The column or returned value that says how long an evaluation takes."),
        "fidelity": (
            str,
            "--fidelity",
            "COLUMN|LOW,FULL",
            "What --budget is spent on, such as epochs: a table's column, or an objective's range.",
        ),
        "resumes": (bool, "--resumes/--no-resumes", "", "Going on to a higher fidelity costs only the difference."),
    },
)
TABLE: Group = (
    "A table of evaluated configurations",
    {
        "table": (str, "--table", "FILE", "One row for each evaluation; goes with --score."),
        "parameters": (_TEXTS, "--parameter", "COLUMN", "A parameter column, where the table does not say."),
    },
)
READING: Group = (
    "Reading files",
    {
        "separator": (str, "--separator", "TEXT", "One character, `tab` or `space`."),
        "decimal": (str, "--decimal", "MARK", "A point or a comma."),
        "encoding": (str, "--encoding", "NAME", "If it is not UTF-8, UTF-16 or Windows-1252."),
        "header_row": (int, "--header-row", "N", "The row with the columns' names; 0 if there is none."),
        "sheet": (str, "--sheet", "NAME", "A workbook's sheet."),
        "missing": (_TEXTS, "--missing", "TEXT", "What marks a missing value, instead of ?, NA, NULL and the like."),
    },
)
