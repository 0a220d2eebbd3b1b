"""The standard tasks, replayed from the tables that ship with the package."""

import csv
import gzip
from collections.abc import Callable
from functools import partial
from importlib.resources import files

import numpy as np

from bench.tasks.literals import literal
from bench.tasks.registry import TASKS
from bench.tasks.table import Table, replay_task
from bench.tasks.task import Task


def _replay(name: str) -> Task:
    live = TASKS.resolve(name)()
    # Python reads a number to the same last digit everywhere, on which a baseline's identity of the task rests.
    text = gzip.decompress(files("bench.tasks").joinpath(f"data/{name}.csv.gz").read_bytes()).decode()
    rows = list(csv.DictReader(text.splitlines()))
    scores, costs = np.array([(live.to_loss(float(row.pop("loss"))), float(row.pop("seconds"))) for row in rows]).T
    configs = live.arrays.clean_all([{key: literal(cell) for key, cell in row.items() if cell} for row in rows])
    table = Table(live.space, configs, scores, costs)
    return replay_task(f"replay-{name}", table, live.maximize, metric=live.metric, dataset=live.dataset or name)


def __getattr__(attribute: str) -> Callable[[], Task]:
    """`replay_boston` and its like, as the registry names them."""
    if attribute.replace("_", "-") not in TASKS.built_in:
        raise AttributeError(attribute)
    return partial(_replay, attribute.removeprefix("replay_").replace("_", "-"))
