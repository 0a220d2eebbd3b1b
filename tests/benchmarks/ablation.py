"""What each choice is worth: python tests/benchmarks/ablation.py FOLDER

Undoes one choice at a time on the `gate` suite, and prints the change in regret as the gate measures it.
It patches this process, which fingerprints do not see, so use a new FOLDER after any change here.
"""

import contextlib
import sys
from pathlib import Path
from unittest.mock import patch

from scipy.stats import qmc

import bench

MODELS = ["gaussian-process", "random-forest", "xgboost"]
GP, TREES = "surrogates.gp.GaussianProcess", "surrogates.trees.TreeModel"


def plain_design(space, rng, count):
    return space.legal(space.from_levels(qmc.Sobol(len(space), rng=rng).random_base2(5)))


VARIANTS = {
    "as shipped": ({}, {}),
    "a plain Sobol design, without the centre": ({"bench.search.loop.initial_design": plain_design}, {}),
    "uniform candidates only": ({"bench.search.loop.UNIFORM_SHARE": 1}, {}),
    "losses only standardised": ({}, {"transform": "standard"}),
    "greedy, so without the spread": ({}, {"acquisition": "greedy"}),
    "no bowl and no pessimism": ({f"{model}.{name}": 0 for model in (GP, TREES) for name in ("bowl", "pessimism")}, {}),
    "no learnt trend": ({f"surrogates.trend.{name}": 0 for name in ("LINEAR", "SQUARES", "PRODUCTS")}, {}),
    "no model": ({}, {"surrogate": "no-model"}),
}

studies = []
for number, (variant, (patches, options)) in enumerate(VARIANTS.items()):
    with contextlib.ExitStack() as stack:
        for target, value in patches.items():
            stack.enter_context(patch(target, value))
        named = [{"name": model, "surrogate": model} | options for model in MODELS]
        out = Path(sys.argv[1], str(number))
        studies.append(bench.run(suite="gate", surrogates=named, seeds=20, trials=30, jobs=1, out=out))
    changes = [judged.regret for judged in bench.compare(studies[0], studies[-1]).surrogates.values()]
    print(
        f"| {variant} |", " | ".join(f"{c.estimate:+.0%} ±{(c.high - c.low) / 2:.0%}" for c in changes), "|", flush=True
    )
