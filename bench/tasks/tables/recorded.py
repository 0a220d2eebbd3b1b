"""The standard tasks, replayed from the tables that ship with the package."""

from collections.abc import Callable
from functools import partial
from importlib.resources import files

import pandas as pd

from bench.search.parameters import Choice
from bench.tasks.registry import TASKS
from bench.tasks.tables.table import Table, legal_cells, replay_task
from bench.tasks.task import Task


def _replay(name: str) -> Task:
    live = TASKS.resolve(name).without_anchors()
    with files(__package__).joinpath(f"recordings/{name}.csv.gz").open("rb") as file:
        # As text: Python reads a number to the same last digit everywhere, on which the task's identity rests.
        rows = pd.read_csv(file, compression="gzip", dtype=object)
    columns = {
        p.name: (rows[p.name].map(p.encode, na_action="ignore") if isinstance(p, Choice) else rows[p.name]).to_numpy(
            float
        )
        for p in live.encoding.parameters
    }
    scores, costs = live.to_loss(rows["loss"].to_numpy(float)), rows["seconds"].to_numpy(float)
    table = Table(live.encoding, legal_cells(live.encoding, columns), scores, costs)
    return replay_task(
        f"replay-{name}", table, live.maximize, metric=live.metric, dataset=live.dataset or name, family="replay"
    )


def __getattr__(attribute: str) -> Callable[[], Task]:
    """`replay_boston` and its like, as the registry names them."""
    if attribute.replace("_", "-") not in TASKS.built_in:
        raise AttributeError(attribute)
    return partial(_replay, attribute.removeprefix("replay_").replace("_", "-"))
