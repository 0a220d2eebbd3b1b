"""The tasks of YAHPO Gym: one for each instance of a scenario, at full fidelity."""

import io
import warnings
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
from ConfigSpace import ConfigurationSpace

from bench.core import Config
from bench.search.parameters import Choice
from bench.search.space import Space
from bench.tasks.families.anchor_search import VERSION, find_anchors
from bench.tasks.families.anchors import cached, shipped
from bench.tasks.families.datasets import LCBENCH_DATASETS, openml_dataset
from bench.tasks.families.scenarios import SCENARIOS
from bench.tasks.families.yahpo_files import cache_folder, read_file
from bench.tasks.families.yahpo_model import INACTIVE, Model
from bench.tasks.task import Task
from surrogates.contract import Array
from surrogates.errors import InputError, unknown

_YAHPO = (
    "Pfisterer, Schneider, Moosbauer, Binder and Bischl (2022). YAHPO Gym: an efficient multi-objective "
    "multi-fidelity benchmark for hyperparameter optimization. AutoML Conference."
)
_SOURCES = {
    "lcbench": " Data: Zimmer, Lindauer and Hutter (2021). Auto-PyTorch: multi-fidelity metalearning for efficient "
    "and robust AutoDL. IEEE TPAMI 43(9).",
    "rbv2": " Data: Binder, Pfisterer and Bischl (2020). Collecting empirical data about hyperparameters for data "
    "driven AutoML. ICML Workshop on AutoML.",
    "nb301": " Data: Zela, Siems, Zimmer, Lukasik, Keuper and Hutter (2022). Surrogate NAS benchmarks: going beyond "
    "the limited search spaces of tabular NAS benchmarks. ICLR.",
    "iaml": "",
}


@cache
def load_model(scenario: str) -> Model:
    return Model(scenario, read_file(scenario, "model.onnx"), read_file(scenario, "encoding.json"))


class Prediction:
    """The objective: the score that a scenario's model predicts on one instance.

    A worker gets its names and the model's checksum, and reads the model from its own disk.
    """

    def __init__(self, scenario: str, instance: str, expected: str | None = None) -> None:
        self.name, self.instance, self.model = scenario, instance, load_model(scenario)
        if expected not in (None, self.model.checksum):
            raise InputError(f"This worker has another {scenario}/model.onnx than the study. Give both the same file.")
        self.scenario = SCENARIOS[scenario]
        self.fixed: dict[str, Any] = dict(self.scenario.full_fidelity)
        if self.scenario.instance_input:
            self.fixed[self.scenario.instance_input] = instance

    def __reduce__(self) -> Any:
        return Prediction, (self.name, self.instance, self.model.checksum)

    def definition(self) -> Any:
        return "yahpo", self.name, self.model.checksum, self.scenario.score, sorted(self.fixed.items())

    def __call__(self, config: Config) -> float:
        return self.outputs(config)[self.scenario.score]

    def outputs(self, config: Config, fidelity: Mapping[str, float] | None = None) -> dict[str, float]:
        return self.model.predict({**config, **self.fixed, **(fidelity or {})})

    def scores(self, space: Space, vectors: Array) -> Array:
        """Many configurations at once. The last digits differ from those of single evaluations."""

        def column(name: str) -> Any:
            codes = self.model.codes.get(name)
            if name in self.fixed:
                return np.full(len(vectors), codes[self.fixed[name]] if codes else self.fixed[name])
            parameter, positions = space.parameters[space.index[name]], vectors[:, space.index[name]]
            inactive, positions = np.isnan(positions), np.nan_to_num(positions)
            if codes and isinstance(parameter, Choice):
                known = np.array([codes[value] for value in parameter.values])
                return np.where(inactive, codes[INACTIVE], known[positions.astype(np.intp)])
            return np.where(inactive, 0, parameter.source.to_value(positions))

        inputs = (
            np.column_stack([*map(column, names)]) for names in (self.scenario.categorical, self.scenario.numeric)
        )
        return self.model.run(*inputs)[:, self.scenario.outputs.index(self.scenario.score)]


def build(scenario: str, instance: str) -> Task:
    if instance not in (known := instances(scenario)):
        raise unknown(f"instance of {scenario}", instance, known)
    objective, group = Prediction(scenario, instance), scenario.partition("_")[0]
    task = Task(
        f"{scenario}/{instance}",
        objective,
        search_space(scenario),
        maximize=objective.scenario.maximize,
        metric=objective.scenario.score,
        dataset=_dataset(scenario, instance),
        family=group,
        credit=_YAHPO + _SOURCES[group],
    )
    key = anchor_key(objective)
    task.anchors = shipped().get(key) or cached(
        cache_folder() / f"anchors-{VERSION}" / f"{key}.json",
        lambda: find_anchors(task, partial(objective.scores, task.encoding)),
    )
    return task


def anchor_key(objective: Prediction) -> str:
    return f"{objective.name}/{objective.instance}-{objective.model.checksum[:12]}"


def instances(scenario: str) -> list[str]:
    name = SCENARIOS[scenario].instance_input
    return sorted(map(str, _whole_space(scenario)[name].choices), key=int) if name else ["CIFAR10"]


def search_space(scenario: str) -> ConfigurationSpace:
    """YAHPO's own space without the instance and the fidelities, on which no condition depends."""
    whole, fixed = _whole_space(scenario), {SCENARIOS[scenario].instance_input, *SCENARIOS[scenario].full_fidelity}
    space = ConfigurationSpace()
    space.add([parameter for name, parameter in whole.items() if name not in fixed], whole.conditions)
    return space


@cache
def _whole_space(scenario: str) -> ConfigurationSpace:
    with warnings.catch_warnings(action="ignore"):  # about the file's old format, which ConfigSpace still reads
        return ConfigurationSpace.from_json(io.StringIO(read_file(scenario, "config_space.json").decode()))


def _dataset(scenario: str, instance: str) -> str:
    if scenario == "nb301":
        return "cifar10"
    return openml_dataset(LCBENCH_DATASETS[int(instance)] if scenario == "lcbench" else int(instance))
