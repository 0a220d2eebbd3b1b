"""What YAHPO Gym's files leave unsaid: the order of each model's inputs and outputs, and which output is the score."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scenario:
    """One model, which predicts the results of training one learner on any of several datasets, its instances."""

    learner: str
    instance_input: str | None  # None where there is only one instance
    categorical: tuple[str, ...]  # the columns of the input x_cat
    numeric: tuple[str, ...]  # the columns of the input x_cont
    outputs: tuple[str, ...]
    score: str
    maximize: bool
    full_fidelity: dict[str, float]  # the inputs that say how long, or on how much data, the learner trains


_RANGER = ["num.trees", "sample.fraction", "mtry.power", "min.node.size", "num.random.splits"]
_XGBOOST = ["nrounds", "eta", "gamma", "lambda", "alpha", "subsample", "max_depth", "min_child_weight"]
_XGBOOST += ["colsample_bytree", "colsample_bylevel", "rate_drop", "skip_drop"]

# Each learner's description, categorical parameters and numeric parameters.
_Learner = tuple[str, list[str], list[str]]
_RBV2: dict[str, _Learner] = {
    "svm": ("an SVM", ["kernel"], ["cost", "gamma", "tolerance", "degree"]),
    "glmnet": ("an elastic net", [], ["alpha", "s"]),
    "rpart": ("a decision tree", [], ["cp", "maxdepth", "minbucket", "minsplit"]),
    "ranger": ("a random forest", ["respect.unordered.factors", "splitrule"], _RANGER),
    "aknn": ("nearest neighbours", ["distance"], ["k", "M", "ef", "ef_construction"]),
    "xgboost": ("XGBoost", ["booster"], _XGBOOST),
}
_IAML: dict[str, _Learner] = {
    "ranger": (
        "a random forest",
        ["replace", "respect.unordered.factors", "splitrule"],
        [name.replace("mtry.power", "mtry.ratio") for name in _RANGER],
    ),
    **{name: _RBV2[name] for name in ("rpart", "glmnet", "xgboost")},
}


def _with_super(learners: dict[str, _Learner], switch: str) -> dict[str, _Learner]:
    """Adds the scenario in which the parameter `switch` chooses among all the learners."""
    categorical = [f"{name}.{parameter}" for name, (_, own, _) in learners.items() for parameter in own]
    numeric = [f"{name}.{parameter}" for name, (_, _, own) in learners.items() for parameter in own]
    return learners | {"super": (f"a choice of {len(learners)} learners", [switch, *categorical], numeric)}


def _rbv2(learner: str, categorical: list[str], numeric: list[str]) -> Scenario:
    outputs = ("acc", "bac", "auc", "brier", "f1", "logloss", "timetrain", "timepredict", "memory")
    inputs = ("task_id", *categorical, "num.impute.selected.cpo"), (*numeric, "trainsize", "repl")
    return Scenario(learner, "task_id", *inputs, outputs, "acc", True, {"trainsize": 1.0, "repl": 10})


def _iaml(learner: str, categorical: list[str], numeric: list[str]) -> Scenario:
    outputs = ("mmce", "f1", "auc", "logloss", "ramtrain", "rammodel", "rampredict", "timetrain", "timepredict")
    inputs = ("task_id", *categorical), (*numeric, "trainsize")
    return Scenario(learner, "task_id", *inputs, (*outputs, "mec", "ias", "nf"), "mmce", False, {"trainsize": 1.0})


def _lcbench() -> Scenario:
    numeric = ("batch_size", "learning_rate", "momentum", "weight_decay", "num_layers", "max_units", "max_dropout")
    validation = ("val_accuracy", "val_cross_entropy", "val_balanced_accuracy")
    outputs = ("time", *validation, "test_cross_entropy", "test_balanced_accuracy")
    inputs = ("OpenML_task_id",), ("epoch", *numeric)
    return Scenario("an MLP", "OpenML_task_id", *inputs, outputs, "val_accuracy", True, {"epoch": 52})


def _nb301() -> Scenario:
    cells = ("normal", "reduce")
    parts = [f"edge_{cell}_{edge}" for cell in cells for edge in range(14)]
    parts += [f"inputs_node_{cell}_{node}" for cell in cells for node in (3, 4, 5)]
    inputs = tuple(f"NetworkSelectorDatasetInfo_COLON_darts_COLON_{part}" for part in parts), ("epoch",)
    return Scenario("a DARTS network", None, *inputs, ("val_accuracy", "runtime"), "val_accuracy", True, {"epoch": 98})


SCENARIOS = {
    "lcbench": _lcbench(),
    "nb301": _nb301(),
    **{f"rbv2_{name}": _rbv2(*learner) for name, learner in _with_super(_RBV2, "learner_id").items()},
    **{f"iaml_{name}": _iaml(*learner) for name, learner in _with_super(_IAML, "learner").items()},
}
