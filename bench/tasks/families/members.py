"""The families, and the names of the members that suites hold. Importing this loads no numerical library."""

from collections.abc import Iterable, Mapping

from bench.tasks.families.datasets import HPOBENCH_DATASETS, LCBENCH_DATASETS
from bench.tasks.families.scenarios import SCENARIOS
from surrogates.catalogue import Entry

BBOB_FUNCTIONS = 24
BUNDLED_DATASETS = ("breast-cancer", "diabetes", "friedman", "housing", "wine")
LEARNER_SUMMARIES = {
    "svm": "a support vector machine",
    "forest": "a random forest",
    "mlp": "a small neural network",
    "knn": "k nearest neighbours",
    "elastic-net": "an elastic net",
}
_TABULAR = {
    "fcnet": ("naval_propulsion", "parkinsons_telemonitoring", "protein_structure", "slice_localization"),
    "hpobench": tuple(HPOBENCH_DATASETS),
    "nasbench-201": ("cifar10", "cifar100", "imagenet"),
}
_TABULAR_SUMMARIES = {
    "fcnet": "FCNet: a network for regression",
    "hpobench": "HPOBench: an MLP",
    "nasbench-201": "NAS-Bench-201: a convolutional cell",
}
# The single-objective suite of YAHPO Gym's paper, version 1.0.
_SINGLE_OBJECTIVE = {
    "lcbench": (167168, 189873, 189906),
    "nb301": ("CIFAR10",),
    "rbv2_glmnet": (375, 458),
    "rbv2_ranger": (16, 42),
    "rbv2_rpart": (14, 40499),
    "rbv2_super": (15, 1053, 1063, 1457, 1468, 1479),
    "rbv2_xgboost": (12, 16, 1501, 40499),
}
# Its multi-objective suite. The last two of iaml_xgboost have a fourth score.
_MULTI_OBJECTIVE = {
    "lcbench": ("167152/mo", "167185/mo", "189873/mo"),
    "rbv2_ranger": ("6/mo", "375/mo", "40979/mo"),
    "rbv2_rpart": ("1476/mo", "40499/mo", "41163/mo"),
    "rbv2_super": ("6/mo", "1053/mo", "1457/mo"),
    "rbv2_xgboost": ("12/mo", "28/mo", "182/mo"),
    "iaml_glmnet": ("1067/mo", "1489/mo"),
    "iaml_ranger": ("1067/mo", "1489/mo"),
    "iaml_super": ("1067/mo", "1489/mo"),
    "iaml_xgboost": ("1489/mo", "40981/mo", "1489/mo4", "40981/mo4"),
}


def _names(members: Mapping[str, Iterable[object]]) -> list[str]:
    return [f"{family}/{member}" for family, own in members.items() for member in own]


def bbob_members(dimensions: int) -> list[str]:
    return [f"bbob/{function}/{dimensions}" for function in range(1, BBOB_FUNCTIONS + 1)]


YAHPO_SO = _names(_SINGLE_OBJECTIVE)
YAHPO_MO = _names(_MULTI_OBJECTIVE)
LCBENCH = _names({"lcbench": LCBENCH_DATASETS})
TABULAR = _names(_TABULAR)
LEARNERS = _names(dict.fromkeys(LEARNER_SUMMARIES, BUNDLED_DATASETS))

# Those that take about a hundredth of a second to evaluate.
CHEAP_LEARNERS = _names(
    {"svm": ("diabetes", "friedman"), "knn": ("housing", "wine"), "elastic-net": ("housing", "wine")}
)
# The families whose members are known without their data. Any BBOB function takes other dimensions too.
KNOWN_MEMBERS = [*LEARNERS, *LCBENCH, "nb301/CIFAR10", *TABULAR, *bbob_members(5)]
_SHARED_INSTANCES = {"rbv2": 12, "iaml": 1489}  # one that every scenario of the group has


def example_of(family: str) -> str:
    known = (name for name in KNOWN_MEMBERS if name.startswith(f"{family}/"))
    return min(known, key=len, default=f"{family}/{_SHARED_INSTANCES.get(family.partition('_')[0])}")


# Each target is a function from the family's name and a member's name to a task.
FAMILIES = {
    **{
        name: Entry("bench.tasks.learners.bundled:build", f"{summary}, on {len(BUNDLED_DATASETS)} bundled datasets")
        for name, summary in LEARNER_SUMMARIES.items()
    },
    **{
        name: Entry(
            "bench.tasks.families.yahpo:build",
            f"YAHPO Gym: {scenario.learner}",
            ("onnxruntime", "pooch", "tqdm"),
            "yahpo",
        )
        for name, scenario in SCENARIOS.items()
    },
    **{
        name: Entry(
            "bench.tasks.families.tabular:build",
            f"{summary}, on {len(_TABULAR[name])} datasets",
            ("hpo_benchmarks",),
            "tabular",
        )
        for name, summary in _TABULAR_SUMMARIES.items()
    },
    "bbob": Entry(
        "bench.tasks.families.bbob:build",
        f"BBOB: {BBOB_FUNCTIONS} test functions, as bbob/FUNCTION/DIMENSIONS",
        ("ioh",),
        "bbob",
    ),
}
