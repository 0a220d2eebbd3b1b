"""`bench.minimize`: one search, for its result rather than for a comparison."""

import contextlib
import json
import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from bench.api.results import improvements
from bench.execution.job import play
from bench.execution.messages import Job, Progress, StoredTrial
from bench.execution.options import Execution
from bench.search.space import Config
from bench.search.streams import checked_seed
from bench.store.reading import read_records
from bench.study.options import build_contestant
from bench.study.plan import Plan
from bench.study.runner import run_plan
from bench.tasks.building import build_task
from surrogates.errors import SearchFailed

log = logging.getLogger("surrobench")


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
    out: str | Path | None = None,
    timeout: float | None = None,
    retry: bool = False,
    new_versions: str | None = None,
    **options: Any,
) -> Search:
    """Searches `space` for the configuration with the lowest `objective(config)`.

    With `out`, each trial is stored in that folder, and the same call resumes. `timeout` bounds each
    trial. `options` are those of `Optimizer`. Raises `SearchFailed` if the surrogate or every trial fails.
    """
    task = build_task({"name": "objective", "objective": objective, "space": space, "maximize": maximize})
    contestant = build_contestant({"surrogate": surrogate} | options)
    plan = Plan("minimize", [task], [contestant], [checked_seed(seed)], trials, single=True)
    if out is None and timeout is None:
        messages: list[Progress] = []
        play(Job(0, task.name, contestant.name, seed, trials), task, contestant, messages.append)
        frame = pd.DataFrame([trial for message in messages for trial in message.trials], columns=StoredTrial._fields)
        status, error, note = messages[-1].status, messages[-1].error, ""
    else:
        with contextlib.nullcontext(out) if out else TemporaryDirectory() as folder:
            run_plan(plan, Path(folder).expanduser(), Execution(1, timeout, retry, new_versions))
            records = read_records(folder)
        frame = records.trials[list(StoredTrial._fields)]
        status, error, note = records.runs[["status", "error", "note"]].iloc[0]
    frame = frame.drop(columns="details").assign(
        config=[task.encoding.clean(json.loads(text)) for text in frame["config"]], score=task.to_loss(frame["loss"])
    )
    if note:
        log.warning(note)
    if status == "failed":
        raise SearchFailed(f"{contestant.name} failed after {len(frame)} trials:\n{error}", frame)
    if frame["loss"].isna().all():
        raise SearchFailed(f"All {len(frame)} trials failed. The first error: {''.join(frame['error'][:1])}", frame)
    trajectory = improvements(frame)
    best = trajectory.iloc[-1]
    return Search(best["config"], float(best["loss"]), float(best["score"]), frame, trajectory, status == "exhausted")
