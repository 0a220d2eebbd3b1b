"""The one registry of contestants: models with `fit` and `predict`, and optimisers with `ask` and `tell`."""

from surrogates.catalogue import Catalogue, Entry

CONTESTANTS = Catalogue(
    "surrogate",
    "surrobench.surrogates",
    {
        "xgboost": Entry("surrogates.boosting:BoostedTrees", "boosted trees, with a spread of their own"),
        "random-forest": Entry("surrogates.forest:RandomForest", "randomised trees, with a spread of their own"),
        "gaussian-process": Entry("surrogates.gp:GaussianProcess", "Matérn 5/2, with its posterior spread"),
        "no-model": Entry("surrogates.control:NoModel", "our loop with random predictions: what a model must add to"),
        "skopt-gp-model": Entry("surrogates.skopt_models:SkoptGPModel", "scikit-optimize's GP under our loop"),
        "skopt-forest-model": Entry(
            "surrogates.skopt_models:SkoptForestModel", "scikit-optimize's forest under our loop"
        ),
    },
    advice="For one of your own, write FILE.py:Class or module:Class.",
    extensions="surrobench.optimisers",
)

register = CONTESTANTS.register
resolve = CONTESTANTS.resolve


def names() -> list[str]:
    return list(CONTESTANTS.entries())
