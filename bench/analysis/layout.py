"""The runs that have ended, as (blocks, surrogates). A block is one task on one seed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bench.store.reading import Records

ABSENT = -1  # in place of a run's id, or of a trial's cell


@dataclass(frozen=True, eq=False)
class Layout:
    tasks: list[str]  # those with at least one block
    task_of: Any  # (blocks,) index into `tasks`
    run_ids: Any  # (blocks, surrogates)
    cell_of: Any  # (trials,) the place of each trial's run in `run_ids`, flattened


def layout_of(records: Records) -> Layout:
    runs = records.runs
    ended = runs[runs["status"] != "unfinished"].rename_axis("id").reset_index()
    ids = ended.pivot(index=["task", "seed"], columns="surrogate", values="id").reindex(columns=[*records.surrogates])
    begun = set(ended["task"])
    tasks = [task for task in records.tasks if task in begun]
    ids = ids.loc[tasks].fillna(ABSENT).astype(np.int64)
    filled = np.flatnonzero(ids.to_numpy() != ABSENT)
    position = pd.Index(ids.to_numpy().ravel()[filled]).get_indexer(records.trials["run"])
    task_of = pd.Index(tasks).get_indexer(ids.index.get_level_values("task"))
    return Layout(tasks, task_of, ids.to_numpy(), np.append(filled, ABSENT)[position])
