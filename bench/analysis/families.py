"""Results by family of tasks, and over all tasks with each family weighted equally."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from bench.analysis.convergence import at_checkpoints, with_margins
from bench.analysis.curves import Curves
from bench.store.reading import Records
from bench.study.limits import OVERALL
from surrogates.contract import Array

NO_FAMILY = "other"


def families_of(records: Records, tasks: Sequence[str]) -> dict[str, list[str]]:
    about = records.tasks
    families: dict[str, list[str]] = {}
    for task in tasks:
        families.setdefault(about[task].get("family") or NO_FAMILY, []).append(task)
    return families


def evenly_weighted(curves: Curves, families: dict[str, list[str]]) -> Array:
    """Regret, scaled so that its mean over tasks is the mean over families. Its intervals are then right too."""
    family_of = {task: family for family, tasks in families.items() for task in tasks}
    sizes = Counter(family_of[task] for task in curves.tasks)
    scales = np.array([len(curves.tasks) / (len(sizes) * sizes[family_of[task]]) for task in curves.tasks])
    return curves.regret * scales[curves.task_of, None, None]


def family_curves(curves: Curves, families: dict[str, list[str]]) -> dict[str, Curves]:
    """Each family's curves, for the surrogates that ran it, on the runs that all of those share."""
    return {family: shared for family, tasks in families.items() if (shared := curves.on(tasks)).tasks}


def family_table(by_family: dict[str, Curves], overall: Curves, families: dict[str, list[str]]) -> pd.DataFrame:
    """One row for each family and surrogate, then one overall, with the families weighted equally."""
    parts = [_rows(family, curves, curves.regret) for family, curves in by_family.items()]
    if overall.tasks:
        parts.append(_rows(OVERALL, overall, evenly_weighted(overall, families)))
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=["family", "surrogate"])


def _rows(family: str, curves: Curves, regret: Array) -> pd.DataFrame:
    stages = at_checkpoints(regret, curves.axis)
    measured = {"regret_quarter": stages["quarter"], "regret_half": stages["half"], "regret": stages["final"]}
    counts = {"family": family, "surrogate": curves.surrogates, "tasks": len(curves.tasks), "runs": len(regret)}
    return pd.DataFrame(counts | with_margins(measured | {"area": curves.axis.area(regret)}, curves.task_of))
