"""Measures the gate at its default settings: python tests/benchmarks/gate_rates.py FOLDER

It runs pools of sound and of broken models on the `gate` suite (resumably, into FOLDER), then compares
disjoint draws of 40 seeds from them.
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import bench
import surrogates
from bench.analysis.comparison import compare_all
from bench.analysis.statistics import estimate
from bench.gate.baselines import STAGES, baseline_of
from bench.gate.judging import REGRET_OFFSET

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


def pool(folder, make, seeds, first):
    named = [{"name": name, "surrogate": make(name)} for name in MODELS]
    return baseline_of(bench.run(suite="gate", surrogates=named, seeds=seeds, first_seed=first, out=folder).findings)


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


folder = Path(sys.argv[1])
sound = pool(folder / "sound", lambda name: name, SOUND_POOL, 0)
show("the same code, all three models", verdicts(sound, sound, 400))
for fault, make in {"random": lambda _: "random-search", "shuffled": half_shuffled, "certain": without_spread}.items():
    broken = pool(folder / fault, make, BROKEN_POOL, SOUND_POOL)
    for model in MODELS:
        show(f"{fault} {model}", verdicts(sound, broken, 100, surrogates=model))
for factor in (1.14, 1.15, 1.16, 1.17):
    worse = sound.runs.assign(**{s: (sound.runs[s].clip(0) + REGRET_OFFSET) * factor - REGRET_OFFSET for s in STAGES})
    found = (v for model in MODELS for v in verdicts(sound, replace(sound, runs=worse), 50, surrogates=model))
    show(f"every regret times {factor}", found)

# The same pool shows how often a 95% interval from ten seeds covers the mean of all seeds.
curves = bench.load(folder / "sound").findings.curves
for measure in ("area", "final"):
    values = curves.measure(measure).reshape(len(curves.tasks), SOUND_POOL, len(MODELS))

    def coverage(runs):
        found = estimate(np.vstack([rng.choice(task, (10, 2000)) for task in runs]), np.repeat(range(len(runs)), 10))
        return np.mean(np.abs(found.mean - runs.mean()) <= found.margin() + 1e-12)

    overall = [coverage(runs) for runs in values.transpose(2, 0, 1)]
    single = [coverage(task[None]) for runs in values.transpose(2, 0, 1) for task in runs]
    print(
        f"coverage of {measure}: overall {np.mean(overall):.1%}; on a task {np.median(single):.1%}, least "
        f"{min(single):.1%}"
    )
    draws = (rng.permuted(values[:, :, 0], axis=1)[:, :40].reshape(-1, 4) for _ in range(1000))
    tests = (compare_all(runs, np.repeat(range(len(values)), 10), list("abcd"), curves.tasks) for runs in draws)
    print(f"four copies of one model called different: {np.mean([(t.pairs['p'] <= 0.05).any() for t in tests]):.1%}")
