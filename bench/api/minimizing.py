"""`bench.minimize`: one search, for its result rather than for a comparison."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bench.api.results import improvements
from bench.core import Config, SearchFailed
from bench.execution.options import Execution
from bench.search.streams import checked_seed
from bench.study.options import build_contestant
from bench.study.plan import Plan
from bench.study.runner import run_search
from bench.tasks.building import build_task

log = logging.getLogger("surrobench")

TRIAL_COLUMNS = (
    *("trial", "config", "loss", "status", "error"),
    *("mean", "std", "observed", "percentile", "fallback", "suggest_seconds", "evaluate_seconds"),
)


@dataclass(frozen=True, eq=False, repr=False)
class Search:
    best_config: Config
    best_loss: float
    best_score: float  # what the objective returned: the loss, or its negative when maximising
    trials: pd.DataFrame
    trajectory: pd.DataFrame  # the trials that improved on the best loss
    exhausted: bool  # the space ran out before the budget did

    def __repr__(self) -> str:
        return f"Search(best_score={self.best_score:.6g}, best_config={self.best_config}, trials={len(self.trials)})"


def minimize(
    objective: Callable[..., float],
    space: Any,
    surrogate: Any = "gaussian-process",
    trials: int = 50,
    seed: int = 0,
    *,
    maximize: bool = False,
    start: Sequence[Config] | None = None,
    out: str | Path | None = None,
    timeout: float | None = None,
    retry: bool = False,
    new_versions: str | None = None,
    changed: str | None = None,
    **options: Any,
) -> Search:
    """Searches `space` for the configuration with the lowest `objective(config)`.

    `start` lists configurations to evaluate first, and they count among the `trials`. `timeout` bounds each trial, in
    seconds. With `out`, each trial is stored in that folder, and the same call resumes; `retry`, `new_versions` and
    `changed` are then as for `run`. `options` are those of `Optimizer`. Raises `SearchFailed` if the surrogate or
    every trial fails.

    >>> bench.minimize(lambda config: (config["x"] - 1) ** 2, {"x": (-5.0, 5.0)}, trials=20).best_config
    """
    task = build_task({"name": "objective", "objective": objective, "space": space, "maximize": maximize})
    contestant = build_contestant({"surrogate": surrogate, "start": start} | options)
    plan = Plan("minimize", [task], [contestant], [checked_seed(seed)], trials, kind="search")
    how = Execution(jobs=1, timeout=timeout, retry=retry, new_versions=new_versions, changed=changed)
    run = run_search(plan, Path(out).expanduser() if out else None, how)
    frame = pd.DataFrame({name: [getattr(trial, name) for trial in run.trials] for name in TRIAL_COLUMNS})
    frame["score"] = task.to_loss(frame["loss"])
    status, error, note = run.status, run.error, run.note
    if note:
        log.warning(note)
    if status == "failed":
        raise SearchFailed(f"{contestant.name} failed after {len(frame)} trials:\n{error}", frame)
    if frame["loss"].isna().all():
        raise SearchFailed(f"All {len(frame)} trials failed. The first error: {''.join(frame['error'][:1])}", frame)
    trajectory = improvements(frame)
    best = trajectory.iloc[-1]
    return Search(best["config"], float(best["loss"]), float(best["score"]), frame, trajectory, status == "exhausted")
