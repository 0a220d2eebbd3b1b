"""The convergence table, and the curves that summarise all tasks."""

from typing import Any

import numpy as np
import pandas as pd
import scipy

from bench.analysis.curves import Curves
from bench.analysis.statistics import estimate, overall_mean
from bench.store.reading import Records
from bench.study.limits import OVERALL
from surrogates.contract import Array

CHECKPOINTS = {"quarter": 0.25, "half": 0.5, "final": 1.0}
TARGETS = (0.2, 0.1, 0.05, 0.02)
COLUMNS = [
    *("task", "surrogate", "metric", "runs"),
    *(f"best_{stage}{suffix}" for stage in CHECKPOINTS for suffix in ("", "_ci")),
    *("regret", "regret_ci", "area", "area_ci", "trials_to_match_random", "test_score", "test_score_ci"),
    *("model_seconds", "evaluation_seconds", "failed_trials", "failed_runs", "fallbacks", "exhausted_runs"),
]


def trials_at(share: float, budget: int) -> int:
    return max(1, int(np.ceil(share * budget)))


def trials_to_reach(curves: Array, level: float) -> Array:
    """For each of the (surrogates, trials) mean curves, the first trial at or below the level, or NaN."""
    reached = curves <= level + 1e-12
    return np.where(reached.any(axis=1), reached.argmax(axis=1) + 1, np.nan)


def convergence_table(records: Records, curves: Curves) -> pd.DataFrame:
    """One row for each task and surrogate, then one overall, where the metric is regret."""
    if not curves.tasks:
        return pd.DataFrame(columns=COLUMNS)
    runs = records.runs.loc[curves.run_ids.ravel()]
    facts = {name: runs[name].to_numpy().reshape(curves.run_ids.shape) for name in runs}
    return pd.concat([_rows(records, curves, facts, task) for task in [*curves.tasks, None]], ignore_index=True)


def _rows(records: Records, curves: Curves, facts: dict[str, Any], task: str | None) -> pd.DataFrame:
    blocks = curves.blocks_of(task)
    task_of, regret = curves.task_of[blocks], curves.regret[blocks]
    sign = -1 if task and records.tasks[task]["maximize"] else 1
    scores = sign * curves.best[blocks] if task else regret
    measured = {
        f"best_{stage}": scores[:, :, trials_at(s, scores.shape[2]) - 1] for stage, s in CHECKPOINTS.items()
    } | {
        "regret": regret[:, :, -1],
        "area": regret.mean(axis=2),
        "test_score": sign * facts["test_loss"][blocks] * (1 if task else np.nan),
    }
    rows: dict[str, Any] = {"task": task or OVERALL, "surrogate": curves.surrogates, "runs": blocks.sum()}
    rows["metric"] = records.tasks[task]["metric"] if task else "regret"
    for name, values in measured.items():
        found = estimate(values, task_of)
        rows |= {name: found.mean, f"{name}_ci": found.margin()}
    mean = overall_mean(regret, task_of)
    random = records.random_searches
    succeeded = random and np.isfinite(curves.best[blocks, random[0], -1]).any()
    rows["trials_to_match_random"] = trials_to_reach(mean, mean[random[0], -1]) if succeeded else np.nan
    rows["model_seconds"] = overall_mean(facts["suggest_seconds"][blocks], task_of)
    rows["evaluation_seconds"] = overall_mean(facts["evaluate_seconds"][blocks], task_of)
    rows |= {name: facts[name][blocks].sum(axis=0) for name in ("failed_trials", "fallbacks")}
    rows |= {f"{status}_runs": (facts["status"][blocks] == status).sum(axis=0) for status in ("failed", "exhausted")}
    return pd.DataFrame(rows)[COLUMNS]


def trials_to_match(curves: Curves) -> pd.DataFrame:
    """The trials that each row's surrogate needs to reach the final mean regret of each column's."""
    mean = overall_mean(curves.regret, curves.task_of)
    return pd.DataFrame(
        {name: trials_to_reach(mean, mean[i, -1]) for i, name in enumerate(curves.surrogates)}, curves.surrogates
    )


def mean_ranks(values: Array, task_of: Any) -> Array:
    """1 is the best; ties share their ranks."""
    return overall_mean(scipy.stats.rankdata(values, axis=1), task_of)


def reached_targets(curves: Curves) -> pd.DataFrame:
    """The share of runs whose regret ended at or below each target."""
    shares = overall_mean(curves.regret[:, :, -1:] <= np.array(TARGETS), curves.task_of)
    return pd.DataFrame(shares, curves.surrogates, TARGETS)


def regret_by_seconds(curves: Curves, points: int = 60) -> tuple[Array, Array]:
    """Moments on a log scale, and each run's regret at them: (blocks, surrogates, points)."""
    seconds = np.maximum(curves.seconds, 1e-6)
    moments = np.geomspace(np.median(seconds[:, :, 0]), seconds.max() * 1.001, points)
    runs = seconds.reshape(-1, seconds.shape[2])
    done = np.array([np.searchsorted(run, moments, side="right") for run in runs]).reshape(*seconds.shape[:2], points)
    return moments, np.where(done > 0, np.take_along_axis(curves.regret, np.maximum(done - 1, 0), axis=2), 1.0)
