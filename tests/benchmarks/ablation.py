"""What each choice is worth: python tests/benchmarks/ablation.py FOLDER

Undoes one choice at a time on the `gate` suite, and prints the change in regret as the gate measures it.
"""

import sys
from pathlib import Path

import bench

MODELS = ["gaussian-process", "random-forest", "xgboost"]
# The options of every model, or of the GP and then of the trees.
VARIANTS = {
    "as shipped": [{}],
    "a plain Sobol design, without the centre": [{"design": "sobol"}],
    "uniform candidates only": [{"candidates": "uniform"}],
    "losses only standardised": [{"transform": "standard"}],
    "greedy, so without the spread": [{"acquisition": "greedy"}],
    "no bowl and no pessimism": [{"prior": "none"}, {"prior": "trend"}],
    "no learnt trend": [{}, {"prior": "bowl+pessimism"}],
    "no model": [{"surrogate": "no-model"}],
}

studies = []
for number, (variant, options) in enumerate(VARIANTS.items()):
    named = [{"name": m, "surrogate": m} | options[0 if m == "gaussian-process" else -1] for m in MODELS]
    out = Path(sys.argv[1], str(number))
    studies.append(bench.run(suite="gate", surrogates=named, seeds=20, trials=30, out=out))
    changes = [judged.regret for judged in bench.compare(studies[0], studies[-1]).surrogates.values()]
    print(
        f"| {variant} |", " | ".join(f"{c.estimate:+.0%} ±{(c.high - c.low) / 2:.0%}" for c in changes), "|", flush=True
    )
