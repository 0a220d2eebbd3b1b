"""Sets the verdict's procedure beside others, for eight contestants: python tests/benchmarks/corrections.py FOLDER

FOLDER holds the pools of runs that gate_rates.py made. Each draw is ten seeds on one task, judged by area.
"""

import sys
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

import bench
from bench.analysis.statistics import ALPHA, level_of_each

CONTESTANTS, SEEDS, DRAWS = 8, 10, 500
FIRST, SECOND = np.transpose(list(combinations(range(CONTESTANTS), 2)))
FLIPS = np.array([(1, *signs) for signs in product((1, -1), repeat=SEEDS - 1)], dtype=np.float32)
POOLED_FREEDOM = (CONTESTANTS - 1) * (SEEDS - 1)
SIDAK = stats.t.ppf(1 - level_of_each(len(FIRST)) / 2, SEEDS - 1)
TUKEY = stats.studentized_range.ppf(1 - ALPHA, CONTESTANTS, POOLED_FREEDOM)
WITH_THE_BEST = stats.t.ppf(1 - level_of_each(CONTESTANTS - 1), SEEDS - 1)
rng = np.random.default_rng(0)


def areas(name):
    """(tasks, surrogates, seeds)."""
    findings = bench.load(Path(sys.argv[1], name)).findings
    curves = findings.curves
    return findings.values("area").reshape(len(curves.tasks), -1, len(curves.surrogates)).transpose(0, 2, 1)


def told_apart(pools):
    """For each procedure, (draws, pairs). `pools` has each contestant's areas on one task."""
    runs = np.stack([rng.choice(pool, (DRAWS, SEEDS)) for pool in pools], axis=2)
    gaps = runs[:, :, FIRST] - runs[:, :, SECOND]
    size = np.abs(gaps.mean(axis=1))
    t = size / (gaps.std(axis=1, ddof=1) / np.sqrt(SEEDS) + 1e-30)
    # Flipping signs leaves a sum of squares alone, so these sums are in the same order as the t values.
    sums = np.abs(FLIPS @ (gaps / (np.linalg.norm(gaps, axis=1, keepdims=True) + 1e-30)).astype(np.float32))
    largest = np.sort(sums.max(axis=2), axis=1)[:, [-int(ALPHA * len(FLIPS))]]
    rest = runs - runs.mean(axis=1, keepdims=True)
    rest -= rest.mean(axis=2, keepdims=True)
    pooled_error = np.sqrt(np.square(rest).sum(axis=(1, 2)) / POOLED_FREEDOM / SEEDS)[:, None]
    leader = runs.mean(axis=1).argmin(axis=1)[:, None]
    return {
        "Šidák (ours)": t > SIDAK,
        "max-t by sign flips": sums[:, 0] >= largest,
        "Tukey, pooled variance": size > TUKEY * pooled_error,
        "with the best": (t > WITH_THE_BEST) & ((leader == FIRST) | (leader == SECOND)),
    }


rows = []
for models, (random,) in zip(areas("sound"), areas("random"), strict=True):
    gp = models[-1]
    equal_means = {"copies": [gp] * 8, "unequal noise": [gp - gp.mean()] * 6 + [random - random.mean()] * 2}
    for case, pools in equal_means.items():
        rows += [(name, f"false alarms, {case}", found.any(axis=1).mean()) for name, found in told_apart(pools).items()]
    # The GP is the only model here, since a comparison with the best says nothing about pairs without the leader.
    for name, found in told_apart([gp] + [random] * 7).items():
        rows.append((name, "the GP's lead over random search found", found[:, 0].mean()))
table = pd.DataFrame(rows, columns=["procedure", "case", "rate"]).pivot_table("rate", "procedure", "case")
print(table.to_string(float_format="{:.1%}".format))
