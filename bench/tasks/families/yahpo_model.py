"""YAHPO Gym's models: small networks that predict what training a learner would give."""

import hashlib
import json
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from bench.tasks.families.scenarios import SCENARIOS
from surrogates.contract import Array

INACTIVE = "#na#"


def open_network(scenario: str, network: bytes) -> Any:
    """An onnxruntime session on one thread. A ValueError says why these bytes are not the scenario's model."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read as onnxruntime is imported
    import onnxruntime

    onnxruntime.disable_telemetry_events()  # for a program that imported it before us
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no other base class
        raise ValueError("onnxruntime cannot read it") from error
    known = SCENARIOS[scenario]
    found = {part.name: part.shape[1:] for part in session.get_inputs()}, session.get_outputs()[0].shape[1:]
    if found != ({"x_cat": [len(known.categorical)], "x_cont": [len(known.numeric)]}, [len(known.outputs)]):
        raise ValueError("it has other inputs or outputs")
    return session


class Model:
    """One scenario's network, from the contents of its model.onnx and encoding.json."""

    def __init__(self, scenario: str, network: bytes, encoding: bytes) -> None:
        self._session = open_network(scenario, network)
        self.scenario = SCENARIOS[scenario]
        self.checksum = hashlib.sha256(network).hexdigest()
        self.codes: dict[str, dict[str, int]] = json.loads(encoding)

    def predict(self, values: Mapping[str, Any]) -> dict[str, float]:
        """All outputs for one set of inputs, which leaves out the inactive parameters."""
        categorical = [self.codes[name][values.get(name, INACTIVE)] for name in self.scenario.categorical]
        numeric = [values.get(name, 0) for name in self.scenario.numeric]
        return dict(zip(self.scenario.outputs, self.run([categorical], [numeric])[0].tolist(), strict=True))

    def run(self, categorical: Any, numeric: Any) -> Array:
        """(rows, outputs), from rows of category codes and rows of numbers."""
        inputs = {"x_cat": np.asarray(categorical, np.int32), "x_cont": np.asarray(numeric, np.float32)}
        return self._session.run(None, inputs)[0].astype(np.float64)
