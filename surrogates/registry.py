"""The one registry of contestants: models with `fit` and `predict`, and optimisers with `ask` and `tell`."""

from surrogates.catalogue import Catalogue, Entry

DEFAULT_CONTESTANTS = ("xgboost", "random-forest", "gaussian-process", "random-search")

CONTESTANTS = Catalogue(
    "surrogate",
    "surrobench.surrogates",
    {
        "xgboost": Entry("surrogates.boosting:BoostedTrees", "boosted trees, with a spread of their own"),
        "random-forest": Entry("surrogates.forest:RandomForest", "randomised trees, with a spread of their own"),
        "gaussian-process": Entry("surrogates.gp:GaussianProcess", "Matérn 5/2, with its posterior spread"),
        "random-search": Entry("bench.search.random_search:RandomSearch", "no model: independent draws"),
        "no-model": Entry("surrogates.control:NoModel", "our loop with random predictions: what a model must add to"),
        "xgboost-greedy": Entry(
            "bench.peers.greedy:GreedyXGBoost", "the textbook loop: a default XGBRegressor, no spread"
        ),
        "skopt-gp": Entry("bench.peers.skopt:SkoptGP", "scikit-optimize's Gaussian-process optimiser"),
        "skopt-forest": Entry("bench.peers.skopt:SkoptForest", "scikit-optimize's forest optimiser"),
        "skopt-gp-model": Entry("surrogates.skopt_models:SkoptGPModel", "scikit-optimize's GP under our loop"),
        "skopt-forest-model": Entry(
            "surrogates.skopt_models:SkoptForestModel", "scikit-optimize's forest under our loop"
        ),
        "optuna-tpe": Entry("bench.peers.optuna:OptunaTPE", "Optuna's default sampler", ("optuna",), "optuna"),
        "optuna-gp": Entry("bench.peers.optuna:OptunaGP", "Optuna's GP sampler", ("optuna", "torch"), "optuna-gp"),
        "smac": Entry("bench.peers.smac:Smac", "SMAC3's random-forest facade", ("smac",), "smac"),
        "syne-tune-cqr": Entry(
            "bench.peers.syne_tune:SyneTuneCQR",
            "Syne Tune's conformal quantile regression",
            ("syne_tune", "huggingface_hub"),
            "syne-tune",
        ),
    },
    advice="For one of your own, write FILE.py:Class or module:Class.",
)

register = CONTESTANTS.register
resolve = CONTESTANTS.resolve


def names() -> list[str]:
    return list(CONTESTANTS.entries())
