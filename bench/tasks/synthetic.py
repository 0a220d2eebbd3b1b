"""Test functions with known optima, none of them at the centre or in a corner of its space."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from ConfigSpace import Categorical, ConfigurationSpace, EqualsCondition, Float, Integer, OrdinalHyperparameter

from bench.core import Config
from bench.tasks.anchors import shipped_anchors
from bench.tasks.task import Task
from surrogates.contract import Array

_HARTMANN_DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
_HARTMANN_SCALES = np.array(
    [[10, 3, 17, 3.5, 1.7, 8], [0.05, 10, 17, 0.1, 8, 14], [3, 3.5, 1.7, 10, 17, 8], [17, 8, 0.05, 10, 0.1, 14]]
)
_HARTMANN_CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def _point(config: Config) -> Array:
    return np.array([config[name] for name in sorted(config)])


def _box(*bounds: tuple[float, float]) -> ConfigurationSpace:
    return ConfigurationSpace({f"x{number:02}": bound for number, bound in enumerate(bounds, 1)})


def _branin(config: Config) -> float:
    x, y = _point(config)
    return (y - 5.1 / (4 * np.pi**2) * x**2 + 5 / np.pi * x - 6) ** 2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(x) + 10


def _hartmann(config: Config) -> float:
    return -_HARTMANN_DEPTHS @ np.exp(-(_HARTMANN_SCALES * (_point(config) - _HARTMANN_CENTRES) ** 2).sum(axis=1))


def _ackley(config: Config) -> float:
    x = _point(config) - [4.3, -6.1, 2.2, 7.4, -3.7]
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2))) - np.exp(np.mean(np.cos(2 * np.pi * x)))


def _rosenbrock(config: Config) -> float:
    x = _point(config) - [-0.3, -1.9, 0.2, -1.4]
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def _sparse(config: Config) -> float:
    a, b, c, d = _point(config)[[3, 11, 17, 26]] - [0.21, 0.83, 0.66, 0.12]
    return 4 * a**2 + 2 * (b + a / 2) ** 2 + abs(c) + np.sin(2 * d) ** 2


def _mixed(config: Config) -> float:
    shared = 0.3 * (np.log10(config["rate"]) + 3.2) ** 2 + 0.2 * abs(np.log2(config["batch"] / 32))
    if config["family"] == "deep":
        activation = {"step": 0.5, "ramp": 0.0, "curve": 0.2}[config["activation"]]
        return shared + activation + 0.04 * (config["layers"] - 9) ** 2
    if config["family"] == "kernel":
        return shared + 0.3 + 0.4 * (np.log10(config["width"]) - 0.8) ** 2
    return shared + 0.8


def _mixed_space() -> ConfigurationSpace:
    family = Categorical("family", ["linear", "kernel", "deep"])
    owners = [
        (Float("width", (0.01, 100.0), log=True), "kernel"),
        (Integer("layers", (1, 12)), "deep"),
        (Categorical("activation", ["step", "ramp", "curve"]), "deep"),
    ]
    space = ConfigurationSpace()
    space.add(family, Float("rate", (1e-5, 1.0), log=True), OrdinalHyperparameter("batch", [16, 32, 64, 128, 256]))
    for parameter, owner in owners:
        space.add(parameter, EqualsCondition(parameter, family, owner))
    return space


@dataclass(frozen=True)
class Synthetic:
    name: str
    function: Callable[[Config], float]
    space: Callable[[], ConfigurationSpace]

    def __call__(self) -> Task:
        return Task(
            self.name,
            self.function,
            self.space(),
            metric="value",
            anchors=shipped_anchors(self.name),
            family="synthetic",
        )


branin = Synthetic("branin", _branin, lambda: _box((-5.0, 10.0), (0.0, 15.0)))
hartmann_6 = Synthetic("hartmann-6", _hartmann, lambda: _box(*[(0.0, 1.0)] * 6))
ackley_5 = Synthetic("ackley-5", _ackley, lambda: _box(*[(-15.0, 15.0)] * 5))
rosenbrock_4 = Synthetic("rosenbrock-4", _rosenbrock, lambda: _box(*[(-2.0, 2.0)] * 4))
sparse_30 = Synthetic("sparse-30", _sparse, lambda: _box(*[(0.0, 1.0)] * 30))
mixed_conditional = Synthetic("mixed-conditional", _mixed, _mixed_space)
