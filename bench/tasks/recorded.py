"""The standard tasks, replayed from the tables that ship with the package."""

from collections.abc import Callable
from functools import partial
from importlib.resources import as_file, files

import pandas as pd

from bench.search.space import Space
from bench.tasks.registry import TASKS
from bench.tasks.table import Table, replay_task
from bench.tasks.task import Task


def _replay(name: str) -> Task:
    live = TASKS.resolve(name)()
    with as_file(files("bench.tasks").joinpath(f"data/{name}.csv.gz")) as file:
        frame = pd.read_csv(file, float_precision="round_trip")
    rows = [{k: v for k, v in row.items() if v == v} for row in frame[list(live.space)].to_dict("records")]
    table = Table(
        live.space,
        Space(live.space).clean_all(rows),
        live.to_loss(frame["loss"].to_numpy()),
        frame["seconds"].to_numpy(),
    )
    return replay_task(f"replay-{name}", table, live.maximize, metric=live.metric, dataset=live.dataset or name)


def __getattr__(attribute: str) -> Callable[[], Task]:
    """`replay_boston` and its like, as the registry names them."""
    if attribute.replace("_", "-") not in TASKS.built_in:
        raise AttributeError(attribute)
    return partial(_replay, attribute.removeprefix("replay_").replace("_", "-"))
