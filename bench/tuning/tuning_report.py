"""A tuned model explained, for a reader who is not a specialist."""

from functools import cached_property

import pandas as pd

from bench.api.results import Results
from bench.data.metrics import Metric
from bench.report.model import Block, Code, Document, Plot, Section, Table, Text
from bench.report.numbers import counted, fixed, percent, plain
from bench.report.provenance import provenance
from bench.tasks.learners.boosting import repeatable
from bench.tuning import figures
from bench.tuning.evidence import DEFAULT, SAVED, TOTAL_GAIN, Evidence
from bench.tuning.rivals import FOREST, LINEAR, MOST_ROWS_FOR_A_TREE
from bench.tuning.schema import Schema

_NAMES = {"r2": "R²", "mse": "MSE", "mae": "MAE", "auc": "AUC", "roc_auc": "AUC", "f1": "F1"}
_MEANINGS = {
    "r2": "the share of the variation in the target that the model explains",
    "average_precision": "how well the model ranks the positive rows first, where 1 is perfect",
    "log_loss": "how far the predicted probabilities are from the truth, where 0 is perfect",
}


def metric_label(name: str) -> str:
    return _NAMES.get(name, name.replace("_", " "))


class TuningReport:
    def __init__(
        self, evidence: Evidence, schema: Schema, scores: pd.DataFrame, results: Results, rule: Metric | float
    ) -> None:
        self._evidence, self._schema, self._scores = evidence, schema, scores
        self._results, self._rule = results, rule
        self._metric, self._split = evidence.cv.metric, evidence.cv.split
        self._label = metric_label(self._metric.name)
        self._target = f"column {schema.target}" if schema.layout else schema.target

    def summary(self) -> Document:
        return Document(
            "", [Section("", [*self._verdict, self._score_table("test"), self._about_scores(), self._code()])]
        )

    def document(self) -> Document:
        sections = [
            Section("In short", self._verdict),
            Section(
                "Beside other models", [self._score_table("test"), self._score_table("folds"), self._about_scores()]
            ),
            Section("The search", self._search()),
            Section("More data, and overfitting", self._curves()),
            Section("What the model uses", self._importances()),
            Section("Its mistakes", self._mistakes()),
            provenance(self._results.records),
        ]
        return Document(f"XGBoost tuned on {self._results.records.command['name']}", [s for s in sections if s.blocks])

    @cached_property
    def _verdict(self) -> list[Text]:
        evidence, sign = self._evidence, 1 if self._metric.maximize else -1
        tuned, default = evidence.on_test(evidence.headline), evidence.on_test(DEFAULT)
        low, high = evidence.gain_on_test()
        numbers = (
            f"On {len(self._split.test):,} rows that the search never saw, {self._label} is {plain(tuned, 4)} "
            f"tuned and {plain(default, 4)} with the defaults."
        )
        if plain(tuned, 4) == plain(default, 4):
            lead = f"Tuning did as well as XGBoost's defaults, and no better. {numbers}"
        elif sign * tuned < sign * default:
            lead = f"Tuning did not beat XGBoost's defaults. {numbers}"
        elif low > 0 or high < 0:
            lead = f"Tuning beat XGBoost's defaults. {numbers}"
        else:
            lead = f"Tuning beat XGBoost's defaults, though by a gap that could be luck. {numbers}"
        meaning = f" is {_MEANINGS[self._metric.name]}; it" if self._metric.name in _MEANINGS else ""
        sentences = [
            f"The model predicts {self._target} from {counted(len(evidence.data.columns), 'column')}.",
            f"The score, {self._label},{meaning} is better when {'higher' if sign > 0 else 'lower'}.",
            f"Other test rows could move the gap, tuned minus default, from {plain(low, 2)} to {plain(high, 2)} (95%)."
            if low <= high
            else "The test split has too few independent rows or groups to say how much of the gap is luck.",
        ]
        for rival in (name for name in (FOREST, LINEAR) if sign * evidence.on_test(name) > sign * tuned):
            sentences.append(f"A plain {rival} did better there, with {plain(evidence.on_test(rival), 4)}.")
        if evidence.data.is_binary:
            saved, positive = self._scores.loc[SAVED, "test"], evidence.data.classes[1]
            sentences.append(
                f"The saved model finds {percent(saved['recall'])} of the rows of class {positive}. It is right on "
                f"{percent(evidence.precision())} of those that it calls {positive}, and on "
                f"{percent(saved['accuracy'])} of all rows."
            )
        return [Text(lead, lead=True), Text(" ".join(sentences))]

    def _score_table(self, split: str) -> Table:
        scores = self._scores.xs(split, level="split")
        rows = [(model, *(plain(value, 4) for value in row)) for model, row in scores.iterrows()]
        caption = "On the test split" if split == "test" else f"As a mean over the {len(self._split.folds)} folds"
        return Table(f"scores-{split}", caption, ("model", *map(metric_label, scores)), rows, scores.reset_index())

    def _about_scores(self) -> Text:
        sentences = [
            "The search chose the tuned model for its score on the folds, so only the test split is fair to all."
        ]
        if self._evidence.data.is_binary:
            sentences.append(f'"{SAVED}" has its own threshold and calibration, and the others decide at 0.5.')
        elif self._evidence.data.classes:
            sentences.append("Recall, AUC and average precision are means over the classes.")
        if len(self._split.train) > MOST_ROWS_FOR_A_TREE:
            sentences.append(
                f"For speed, each tree of the forest sees {MOST_ROWS_FOR_A_TREE:,} rows and some of the columns."
            )
        return Text(" ".join(sentences))

    def _code(self) -> Code:
        settings = self._schema.settings | ({"enable_categorical": True} if self._schema.categories else {})
        settings = repeatable(settings)
        lines = "".join(f"    {name}={value!r},\n" for name, value in settings.items())
        schema = self._schema
        remarks = ["bench.load_model(FOLDER) is this model, trained, and takes raw rows. To train it yourself:"]
        remarks.append(
            "X is the columns that were used, as numbers" + (" or the dtype category." if schema.categories else ".")
        )
        if len(schema.classes) == 2:  # the weights are for the positive class, whichever way the labels sort
            remarks.append(f"y is whether {self._target!r} is {schema.classes[1]!r}.")
            remarks.append(f"A row is positive where predict_proba is above {schema.raw_threshold:.4g}.")
        elif schema.classes:
            remarks.append(f"y is each row's index in {schema.classes!r}.")
        comments = "".join(f"# {remark}\n" for remark in remarks)
        return Code(f"{comments}{'XGBClassifier' if schema.classes else 'XGBRegressor'}(\n{lines})")

    def _search(self) -> list[Block]:
        trials, failed = self._results.trials, int(self._results.trials["loss"].isna().sum())
        drawing = figures.trajectory(trials, self._label, self._metric.maximize, self._evidence.on_folds(DEFAULT))
        caption = "Each dot is one configuration, at its best number of rounds. Far worse ones are left out."
        return [
            Plot("trajectory", caption, drawing),
            Text(
                f"The best of {counted(len(trials), 'trial')}{f' ({failed} failed)' if failed else ''} was number "
                f"{self._results.trajectory['trial'].iloc[-1]}. The saved model is this one, trained on the "
                f"{len(self._split.train):,} rows outside the test split:"
            ),
            self._code(),
        ]

    def _curves(self) -> list[Block]:
        learning = (
            "The tuned model on more and more rows; bands span one standard deviation over the folds. If the "
            "validation score is still improving at the right, more data should help."
        )
        losses = (
            "The loss after each boosting round; lower is better. Where the training loss keeps falling and the "
            "validation loss does not, the model is learning noise."
        )
        return [
            Plot("learning-curve", learning, figures.learning_curve(self._evidence.learning_curve, self._label)),
            Plot("loss-curves", losses, figures.loss_curves(self._evidence.loss_curves, self._evidence.loss_name)),
        ]

    def _importances(self) -> list[Block]:
        shares = self._evidence.importances
        caption = "How much of the tuned model's fit comes from its splits on each column. This shows use, not cause."
        rows = [(name, *(f"{value:.3f}" for value in row)) for name, row in shares.head(200).iterrows()]
        table = Table(
            "importances",
            "Each column's share of the gain, then XGBoost's feature_importances_, which rest on a split's mean gain",
            ("column", *shares),
            rows,
            shares.reset_index(),
            folded=True,
        )
        return [Plot("importances", caption, figures.importances(shares[TOTAL_GAIN].head(20))), table]

    def _mistakes(self) -> list[Block]:
        data, schema = self._evidence.data, self._schema
        if not data.classes:
            return []
        matrix = self._evidence.confusion()
        rows = [(f"truly {label}", *(f"{count:,}" for count in row)) for label, row in matrix.iterrows()]
        header = ("", *(f"predicted {label}" for label in matrix))
        confusion = Table("confusion", "The saved model on the test split", header, rows, folded=len(rows) > 12)
        if not data.is_binary:
            return [confusion]
        why = (
            "as you asked"
            if isinstance(self._rule, float)
            else f"which gave the best {metric_label(self._rule.name)} on the folds"
        )
        calibrated = " Class weights distort probabilities, so they were calibrated on the folds."
        top, overall = self._evidence.top_tenth()
        table = self._evidence.thresholds
        cells = [(f"{r[0]:g}", f"{r[1]:g}", *(fixed(value) for value in r[2:6])) for r in table.itertuples(index=False)]
        caption = (
            "Other weights and thresholds, on the test split and on raw probabilities. To look at, not to choose from."
        )
        return [
            Text(
                f"A row counts as {data.classes[1]} when its probability is above {plain(schema.threshold)}, {why}."
                + (calibrated if schema.calibration else "")
            ),
            confusion,
            Text(
                f"Of the top-scored tenth of the test rows, {percent(top)} are {data.classes[1]}, against "
                f"{percent(overall)} of all."
            ),
            Table(
                "thresholds",
                caption,
                [metric_label(c) if c == "auc" else c for c in table.columns[:6]],
                cells,
                table,
                labels=0,
            ),
        ]
