"""Adds the whole optimisers to the registry of surrogates. Importing this loads none of them.

`surrogates` finds this module through an entry point, so it lists these names without knowing where they come from.
"""

from surrogates.catalogue import Entry
from surrogates.loading import OURS
from surrogates.registry import CONTESTANTS

DEFAULT_CONTESTANTS = ("xgboost", "random-forest", "gaussian-process", "random-search")

OURS.add("bench")
CONTESTANTS.built_in |= {
    "random-search": Entry("bench.search.random_search:RandomSearch", "no model: independent draws"),
    "xgboost-greedy": Entry("bench.peers.greedy:GreedyXGBoost", "the textbook loop: a default XGBRegressor, no spread"),
    "skopt-gp": Entry("bench.peers.skopt:SkoptGP", "scikit-optimize's Gaussian-process optimiser"),
    "skopt-forest": Entry("bench.peers.skopt:SkoptForest", "scikit-optimize's forest optimiser"),
    "optuna-tpe": Entry("bench.peers.optuna:OptunaTPE", "Optuna's default sampler", ("optuna",), "optuna"),
    "optuna-gp": Entry("bench.peers.optuna:OptunaGP", "Optuna's GP sampler", ("optuna", "torch"), "optuna-gp"),
    "smac": Entry("bench.peers.smac:Smac", "SMAC3's random-forest facade", ("smac",), "smac"),
    "syne-tune-cqr": Entry(
        "bench.peers.syne_tune:SyneTuneCQR",
        "Syne Tune's conformal quantile regression",
        ("syne_tune", "huggingface_hub"),
        "syne-tune",
    ),
}
