"""FCNet, HPOBench's MLP and NAS-Bench-201: grids in which every configuration was trained several times."""

import hashlib
import itertools
import statistics
from functools import cache
from typing import Any, NamedTuple

import hpo_benchmarks
import numpy as np
from ConfigSpace import Categorical, ConfigurationSpace, OrdinalHyperparameter

from bench.core import Config
from bench.tasks.ceiling import ceiling
from bench.tasks.families.datasets import HPOBENCH_DATASETS, openml_dataset
from bench.tasks.task import Task
from surrogates.contract import Array
from surrogates.errors import InputError, unknown


class Benchmark(NamedTuple):
    source: Any  # its class in simple-hpo-bench
    score: str
    maximize: bool
    credit: str


BENCHMARKS = {
    "fcnet": Benchmark(
        hpo_benchmarks.HPOLib,
        "val_loss",
        False,
        "Klein and Hutter (2019). Tabular benchmarks for joint architecture and hyperparameter optimization. "
        "arXiv:1905.04970.",
    ),
    "hpobench": Benchmark(
        hpo_benchmarks.HPOBench,
        "val_acc",
        True,
        "Eggensperger and others (2021). HPOBench: a collection of reproducible multi-fidelity benchmark problems "
        "for HPO. NeurIPS Datasets and Benchmarks.",
    ),
    "nasbench-201": Benchmark(
        hpo_benchmarks.NASBench201,
        "val_acc",
        True,
        "Dong and Yang (2020). NAS-Bench-201: extending the scope of reproducible neural architecture search. ICLR.",
    ),
}


@cache
def load_grid(family: str, dataset: str, output: str) -> Array:
    """One output's mean over the repeated trainings, with an axis for each parameter."""
    source = BENCHMARKS[family].source
    shape = [len(choices) for choices in source.search_space.values()]
    # The package's public call draws one repeat at random. Its table is keyed by the choices' positions.
    table = source(dataset)._dataset
    keys = itertools.product(*(map(str, range(size)) for size in shape))
    return np.reshape([statistics.fmean(table["".join(key)][output]) for key in keys], shape)


class Lookup:
    """The objective. A worker gets its names and its checksum, and reads the grid from its own installation."""

    def __init__(self, family: str, dataset: str, expected: str | None = None) -> None:
        self.family, self.dataset, self.choices = family, dataset, BENCHMARKS[family].source.search_space
        self.scores = load_grid(family, dataset, BENCHMARKS[family].score)
        self.checksum = hashlib.sha256(self.scores.astype("<f8").tobytes()).hexdigest()
        if expected not in (None, self.checksum):
            raise InputError(f"This worker has other data for {family}/{dataset}. Install the same simple-hpo-bench.")

    def __reduce__(self) -> Any:
        return Lookup, (self.family, self.dataset, self.checksum)

    def definition(self) -> Any:
        return self.family, self.dataset, self.checksum

    def __call__(self, config: Config) -> float:
        return float(self.scores[tuple(values.index(config[name]) for name, values in self.choices.items())])


def build(family: str, dataset: str) -> Task:
    if dataset not in (known := BENCHMARKS[family].source.available_dataset_names):
        raise unknown(f"dataset of {family}", dataset, known)
    benchmark, objective = BENCHMARKS[family], Lookup(family, dataset)
    space = ConfigurationSpace()
    for name, values in objective.choices.items():
        kind = benchmark.source.param_types[name]
        space.add(Categorical(name, values) if kind is str else OrdinalHyperparameter(name, [*map(kind, values)]))
    sign = -1 if benchmark.maximize else 1
    losses = sign * objective.scores.ravel()
    floor = float(losses.min())
    return Task(
        f"{family}/{dataset}",
        objective,
        space,
        maximize=benchmark.maximize,
        metric=benchmark.score,
        anchors=(sign * floor, sign * ceiling(floor, float(np.median(losses)), losses)),
        dataset=openml_dataset(HPOBENCH_DATASETS[dataset]) if family == "hpobench" else dataset,
        family=family,
        credit=f"{benchmark.credit} Tables from Shuhei Watanabe's simple-hpo-bench.",
    )
