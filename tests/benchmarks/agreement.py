"""How well replay ranks surrogates as live tasks do: python tests/benchmarks/agreement.py LIVE_FOLDER REPLAY_FOLDER"""

import sys
from itertools import combinations

import numpy as np

import bench
from bench.analysis.comparison import compare_all

live, replay = (
    bench.run(suite=suite, first_seed=100, out=out)
    for suite, out in zip(("standard", "replay"), sys.argv[1:], strict=True)
)
names = live.findings.curves.surrogates
for results in (live, replay):
    print(results.table().query("task == 'overall'")[["surrogate", "area", "area_ci", "regret", "regret_ci"]])

same, decided = [], []
for task in live.findings.curves.tasks:
    here = live.findings.curves.measure("area")[live.findings.curves.blocks_of(task)]
    there = replay.findings.curves.measure("area")[replay.findings.curves.blocks_of(f"replay-{task}")]
    tests = compare_all(here, np.zeros(len(here), int), names, [task])
    for a, b in combinations(range(len(names)), 2):
        same.append((here[:, a].mean() < here[:, b].mean()) == (there[:, a].mean() < there[:, b].mean()))
        decided.append(tests.differ(names[a], names[b]))
print(f"Pairs of surrogates on a task in the same order: {sum(same)} of {len(same)}")
print(f"Of those that differ beyond noise when live: {np.dot(same, np.array(decided, int))} of {sum(decided)}")
