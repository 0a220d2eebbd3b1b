"""Measures the error rates of the gate and of a study's verdict: python tests/benchmarks/gate_rates.py FOLDER

It runs pools of sound and of broken models on the `gate` suite (resumably, into FOLDER), then compares disjoint draws
of seeds from them. With --stored after the folder, it takes the pools as they are, whatever code made them.
"""

import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from math import comb
from pathlib import Path

import numpy as np

import bench
import surrogates
from bench.analysis.statistics import ALPHA, estimate, paired_tests
from bench.gate.baselines import STAGES, baseline_of
from bench.gate.pairing import REGRET_OFFSET

MODELS = ["xgboost", "random-forest", "gaussian-process"]
SEEDS, SOUND_POOL, BROKEN_POOL = 40, 120, 72
rng = np.random.default_rng(0)


def without_spread(name):
    class Certain(surrogates.resolve(name)):
        def predict(self, X):
            return super().predict(X)[0], np.zeros(len(X))

    return Certain


def half_shuffled(name):
    class Shuffled(surrogates.resolve(name)):
        def fit(self, X, y):
            self.step = len(y)
            super().fit(X, y)

        def predict(self, X):
            return super().predict(X[np.random.default_rng(self.step).permutation(len(X))] if self.step % 2 else X)

    return Shuffled


def pool(name, surrogates, seeds=BROKEN_POOL, first=SOUND_POOL):
    folder = Path(sys.argv[1], name)
    if "--stored" in sys.argv:
        return bench.load(folder).findings
    return bench.run(suite="gate", surrogates=surrogates, seeds=seeds, first_seed=first, out=folder).findings


def renamed(side, name):
    """A side with one surrogate, which takes another's place."""
    header = side.header.model_copy(
        update={"surrogates": [side.header.surrogates[0].model_copy(update={"name": name})]}
    )
    return replace(side, header=header, runs=side.runs.assign(surrogate=name))


def draw(side, seeds):
    header = side.header.model_copy(update={"seeds": sorted(map(int, seeds)), "job": ""})
    return replace(side, header=header, runs=side.runs[side.runs["seed"].isin(seeds)])


def verdicts(old, new, count, **options):
    for _ in range(count):
        seeds = rng.permutation(old.header.seeds)[:SEEDS]
        others = rng.permutation(np.setdiff1d(new.header.seeds, seeds))[:SEEDS]
        yield bench.compare(draw(old, seeds), draw(new, others), **options)


def show(case, found):
    found = list(found)
    shares = ", ".join(f"{status} {n / len(found):.1%}" for status, n in Counter(v.status for v in found).most_common())
    change = np.mean([j.regret.estimate for v in found for j in v.surrogates.values()])
    print(f"{case}: {shares} of {len(found)}; regret {change:+.0%}", flush=True)


def gate_rates(sound, random):
    show("the same code, all three models", verdicts(sound, sound, 400))
    for model in MODELS:
        show(f"random {model}", verdicts(sound, renamed(random, model), 100, surrogates=model))
    for fault, make in {"shuffled": half_shuffled, "certain": without_spread}.items():
        broken = baseline_of(pool(fault, [{"name": name, "surrogate": make(name)} for name in MODELS]))
        for model in MODELS:
            show(f"{fault} {model}", verdicts(sound, broken, 100, surrogates=model))
    for factor in (1.15, 1.16):
        stages = {s: (sound.runs[s].clip(0) + REGRET_OFFSET) * factor - REGRET_OFFSET for s in STAGES}
        worse = replace(sound, runs=sound.runs.assign(**stages))
        show(f"every regret times {factor}", (v for m in MODELS for v in verdicts(sound, worse, 50, surrogates=m)))


def coverage(runs):
    """How often a 95% interval from ten seeds covers the mean of all. `runs` is (tasks, seeds)."""
    found = estimate(np.vstack([rng.choice(task, (10, 2000)) for task in runs]), np.repeat(range(len(runs)), 10))
    return np.mean(np.abs(found.mean - runs.mean()) <= found.margin() + 1e-12)


def pairs_told_apart(pools, seeds, draws, tests=None):
    """(draws, pairs), in the order of `combinations`. `pools` has each contestant's runs, as (tasks, seeds)."""
    pairs = list(combinations(range(len(pools)), 2))
    runs = [np.vstack([rng.choice(task, (seeds, draws)) for task in runs]) for runs in pools]
    task_of = np.repeat(range(len(pools[0])), seeds)
    return np.transpose([paired_tests(runs[a] - runs[b], task_of, tests or len(pairs)).p <= ALPHA for a, b in pairs])


def verdict_rates(measure, models, random):
    """`models` is (models, tasks, seeds), and `random` is (tasks, seeds)."""
    single = [coverage(task[None]) for runs in models for task in runs]
    print(
        f"{measure}: intervals cover {np.mean([coverage(runs) for runs in models]):.1%} overall; on a task "
        f"{np.median(single):.1%}, least {min(single):.1%}"
    )
    for copies in (2, 4, 8):
        overall = [pairs_told_apart([runs] * copies, 10, 2000).any(axis=1).mean() for runs in models]
        print(f"{measure}: {copies} copies of one model called different: overall {np.mean(overall):.1%}", end="")
        for seeds in (10, 6):
            alone = [pairs_told_apart([t[None]] * copies, seeds, 2000).any(axis=1).mean() for t in np.vstack(models)]
            print(f"; on a task with {seeds} seeds {np.median(alone):.1%}, most {max(alone):.1%}", end="")
        duels = [(r[None], m[None]) for r, m in zip(random, models[-1], strict=True)]
        among_all, against = (
            np.mean([pairs_told_apart(duel, 10, 2000, tests) for duel in duels])
            for tests in (comb(copies, 2), copies - 1)
        )
        print(
            f"; GP and random search told apart on a task: {among_all:.0%}, or against a control {against:.0%}",
            flush=True,
        )


sound, random = pool("sound", MODELS, SOUND_POOL, 0), pool("random", ["random-search"])
for measure in ("area", "final"):
    by_task = [
        side.values(measure).reshape(len(side.curves.tasks), -1, len(side.curves.surrogates))
        for side in (sound, random)
    ]
    verdict_rates(measure, by_task[0].transpose(2, 0, 1), by_task[1][:, :, 0])
gate_rates(baseline_of(sound), baseline_of(random))
