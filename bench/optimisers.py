"""Adds the whole optimisers and the loop's parts to the registries. Importing this loads none of them.

`surrogates` finds this module through an entry point, so it lists these names without knowing where they come from.
"""

from surrogates.catalogue import Entry
from surrogates.loading import OURS
from surrogates.registry import CONTESTANTS, PARTS

DEFAULT_CONTESTANTS = ("xgboost", "random-forest", "gaussian-process", "random-search")

# The modules that a library's peers import, and the extra that installs them.
_OPTUNA = ("optuna",), "optuna"
_SMAC = ("smac",), "smac"
_SYNE_TUNE = ("syne_tune", "huggingface_hub"), "syne-tune"

OURS.add("bench")
CONTESTANTS.built_in |= {
    "random-search": Entry("bench.search.random_search:RandomSearch", "no model: independent draws"),
    "xgboost-greedy": Entry("bench.peers.greedy:GreedyXGBoost", "the textbook loop: a default XGBRegressor, no spread"),
    "skopt-gp": Entry("bench.peers.skopt:SkoptGP", "scikit-optimize's Gaussian-process optimiser"),
    "skopt-forest": Entry("bench.peers.skopt:SkoptForest", "scikit-optimize's forest optimiser"),
    "asha": Entry("bench.peers.halving:Asha", "asynchronous successive halving of random draws"),
    "hyperband": Entry("bench.peers.halving:Hyperband", "brackets of successive halving of random draws"),
    "optuna-tpe": Entry("bench.peers.optuna:OptunaTPE", "Optuna's default sampler", *_OPTUNA),
    "optuna-gp": Entry("bench.peers.optuna:OptunaGP", "Optuna's GP sampler", ("optuna", "torch"), "optuna-gp"),
    "optuna-nsga2": Entry("bench.peers.optuna:OptunaNSGA2", "Optuna's genetic algorithm NSGA-II", *_OPTUNA),
    "optuna-hyperband": Entry(
        "bench.peers.optuna_hyperband:OptunaHyperband", "Optuna's TPE with its Hyperband pruner", *_OPTUNA
    ),
    "smac": Entry("bench.peers.smac:Smac", "SMAC3's random-forest facade", *_SMAC),
    "smac-multi-fidelity": Entry("bench.peers.smac:SmacMultiFidelity", "SMAC3's forest under Hyperband", *_SMAC),
    "smac-parego": Entry("bench.peers.smac:SmacParEGO", "SMAC3's forest on randomly weighted objectives", *_SMAC),
    "syne-tune-cqr": Entry(
        "bench.peers.syne_tune:SyneTuneCQR", "Syne Tune's conformal quantile regression", *_SYNE_TUNE
    ),
    "syne-tune-asha-cqr": Entry("bench.peers.syne_tune:SyneTuneAshaCQR", "Syne Tune's ASHA with CQR", *_SYNE_TUNE),
    "syne-tune-quantiles": Entry(
        "bench.peers.syne_tune_transfer:SyneTuneQuantiles", "Syne Tune's model of earlier tasks' ranks", *_SYNE_TUNE
    ),
    "syne-tune-bounding-box": Entry(
        "bench.peers.syne_tune_transfer:SyneTuneBoundingBox", "Syne Tune's box round earlier optima", *_SYNE_TUNE
    ),
    "syne-tune-zero-shot": Entry(
        "bench.peers.syne_tune_transfer:SyneTuneZeroShot", "Syne Tune's portfolio from earlier tasks", *_SYNE_TUNE
    ),
}
PARTS["design"].built_in |= {
    "centre-sobol": Entry("bench.search.designs:centre_and_sobol", "the centre, then Sobol points round it"),
    "sobol": Entry("bench.search.designs:sobol", "scrambled Sobol points"),
    "latin-hypercube": Entry("bench.search.designs:latin_hypercube", "one point in each slice of each range"),
    "random": Entry("bench.search.designs:random", "independent draws"),
}
PARTS["transform"].built_in |= {
    "log": Entry("bench.search.transforms:log", "the log of the gap to the best loss"),
    "rank": Entry("bench.search.transforms:rank", "normal scores of the ranks"),
    "standard": Entry("bench.search.transforms:standard", "only standardised"),
}
PARTS["candidates"].built_in |= {
    "local": Entry("bench.search.candidates:LocalCandidates", "mostly near the best trials"),
    "uniform": Entry("bench.search.candidates:UniformCandidates", "independent draws"),
}
PARTS["acquisition"].built_in |= {
    "log-ei": Entry("bench.search.acquisition:log_expected_improvement", "log expected improvement"),
    "pi": Entry("bench.search.acquisition:probability_of_improvement", "probability of improvement"),
    "lcb": Entry("bench.search.acquisition:lower_confidence_bound", "the 10% quantile"),
    "thompson": Entry("bench.search.acquisition:thompson", "one draw from each candidate's prediction"),
    "greedy": Entry("bench.search.acquisition:greedy", "the mean"),
}
