"""What YAHPO Gym's files leave unsaid: the order of each model's inputs and outputs, and which output is the score."""

from dataclasses import dataclass

from bench.core import Fidelity

HIGHER_IS_BETTER = frozenset(
    ["acc", "bac", "auc", "f1", "val_accuracy", "val_balanced_accuracy", "test_balanced_accuracy"]
)
_TRAINING_SIZE = Fidelity(lowest=0.03, full=1.0, name="trainsize")


@dataclass(frozen=True)
class Scenario:
    """One model, which predicts the results of training one learner on any of several datasets, its instances."""

    learner: str
    instance_input: str | None  # None where there is only one instance
    categorical: tuple[str, ...]  # the columns of the input x_cat
    numeric: tuple[str, ...]  # the columns of the input x_cont
    outputs: tuple[str, ...]
    trade_off: tuple[str, ...]  # the scores of its tasks in YAHPO's multi-objective suite
    seconds: str  # the output that predicts the training time
    fidelity: Fidelity  # named after its input
    repeats: int | None = None  # the input `repl`: how many folds are averaged

    @property
    def score(self) -> str:
        return self.trade_off[0]

    @property
    def maximize(self) -> bool:
        return self.score in HIGHER_IS_BETTER

    @property
    def full_fidelity(self) -> dict[str, float]:
        """The inputs that say how long, or on how much data, the learner trains."""
        return {self.fidelity.name: self.fidelity.full} | ({"repl": self.repeats} if self.repeats else {})


def _epochs(full: int) -> Fidelity:
    return Fidelity(lowest=1, full=full, resumes=True, whole=True, name="epoch")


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
    return Scenario(learner, "task_id", *inputs, outputs, ("acc", "memory"), "timetrain", _TRAINING_SIZE, 10)


def _iaml(learner: str, categorical: list[str], numeric: list[str]) -> Scenario:
    outputs = ("mmce", "f1", "auc", "logloss", "ramtrain", "rammodel", "rampredict", "timetrain", "timepredict")
    inputs = ("task_id", *categorical), (*numeric, "trainsize")
    # A linear model has no interactions, whose strength ias measures.
    trade_off = ("mmce", "nf") if learner == _RBV2["glmnet"][0] else ("mmce", "nf", "ias")
    return Scenario(learner, "task_id", *inputs, (*outputs, "mec", "ias", "nf"), trade_off, "timetrain", _TRAINING_SIZE)


def _lcbench() -> Scenario:
    numeric = ("batch_size", "learning_rate", "momentum", "weight_decay", "num_layers", "max_units", "max_dropout")
    validation = ("val_accuracy", "val_cross_entropy", "val_balanced_accuracy")
    outputs = ("time", *validation, "test_cross_entropy", "test_balanced_accuracy")
    inputs = ("OpenML_task_id",), ("epoch", *numeric)
    return Scenario("an MLP", "OpenML_task_id", *inputs, outputs, validation[:2], "time", _epochs(52))


def _nb301() -> Scenario:
    cells = ("normal", "reduce")
    parts = [f"edge_{cell}_{edge}" for cell in cells for edge in range(14)]
    parts += [f"inputs_node_{cell}_{node}" for cell in cells for node in (3, 4, 5)]
    inputs = tuple(f"NetworkSelectorDatasetInfo_COLON_darts_COLON_{part}" for part in parts), ("epoch",)
    outputs = "val_accuracy", "runtime"
    return Scenario("a DARTS network", None, *inputs, outputs, outputs, "runtime", _epochs(98))


SCENARIOS = {
    "lcbench": _lcbench(),
    "nb301": _nb301(),
    **{f"rbv2_{name}": _rbv2(*learner) for name, learner in _with_super(_RBV2, "learner_id").items()},
    **{f"iaml_{name}": _iaml(*learner) for name, learner in _with_super(_IAML, "learner").items()},
}
