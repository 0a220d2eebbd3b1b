"""The objective of a YAHPO task."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np

from bench.core import Config
from bench.search.parameters import Choice
from bench.search.space import Space
from bench.tasks.families.scenarios import SCENARIOS
from bench.tasks.families.yahpo_files import read_file
from bench.tasks.families.yahpo_model import INACTIVE, Model
from surrogates.contract import Array
from surrogates.errors import InputError


@cache
def load_model(scenario: str) -> Model:
    return Model(scenario, read_file(scenario, "model.onnx"), read_file(scenario, "encoding.json"))


class Prediction:
    """The score that a scenario's model predicts on one instance, or a mapping of the outputs in `names`.

    A worker gets its names and the model's checksum, and reads the model from its own disk.
    """

    def __init__(self, scenario: str, instance: str, expected: str | None = None, names: tuple[str, ...] = ()) -> None:
        self.name, self.instance, self.model = scenario, instance, load_model(scenario)
        if expected not in (None, self.model.checksum):
            raise InputError(f"This worker has another {scenario}/model.onnx than the study. Give both the same file.")
        self.scenario, self.names = SCENARIOS[scenario], names
        self._last: tuple[Any, dict[str, float]] = None, {}
        self.fixed: dict[str, Any] = dict(self.scenario.full_fidelity)
        if self.scenario.instance_input:
            self.fixed[self.scenario.instance_input] = instance

    def __reduce__(self) -> Any:
        return Prediction, (self.name, self.instance, self.model.checksum, self.names)

    def definition(self) -> Any:
        return "yahpo", self.name, self.model.checksum, self.scenario.score, sorted(self.fixed.items())

    def __call__(self, config: Config, fidelity: float | None = None) -> Any:
        outputs = self._outputs_at(config, fidelity)
        return {name: outputs[name] for name in self.names} or outputs[self.scenario.score]

    def seconds(self, config: Config, fidelity: float | None = None) -> float:
        """The predicted training time."""
        return max(self._outputs_at(config, fidelity)[self.scenario.seconds], 0.0)

    def _outputs_at(self, config: Config, fidelity: float | None) -> dict[str, float]:
        """A trial asks for its cost and then for its score, and one prediction gives both."""
        last = self._last
        if last[0] != (config, fidelity):
            inputs = None if fidelity is None else {self.scenario.fidelity.name: fidelity}
            last = self._last = (dict(config), fidelity), self.outputs(config, inputs)
        return last[1]

    def outputs(self, config: Config, fidelity: Mapping[str, float] | None = None) -> dict[str, float]:
        return self.model.predict({**config, **self.fixed, **(fidelity or {})})

    def scores(self, space: Space, vectors: Array) -> Array:
        return self.columns(space, vectors)[self.scenario.score]

    def columns(self, space: Space, vectors: Array) -> dict[str, Array]:
        """Every output for many configurations at once. The last digits differ from those of single evaluations."""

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
        return dict(zip(self.scenario.outputs, self.model.run(*inputs).T, strict=True))
