"""Each built-in beside its plain version where the optimum lies in or near a corner: python tests/benchmarks/corners.py

None of these functions took part in tuning.
"""

from dataclasses import dataclass
from tempfile import TemporaryDirectory

import numpy as np
from ConfigSpace import ConfigurationSpace

import bench

SHAPES = {
    "ellipsoid": lambda gap: gap**2 @ np.geomspace(1, 30, gap.shape[-1]),
    "cone": lambda gap: np.linalg.norm(gap, axis=-1),
    "well": lambda gap: -np.expm1(-2 * (gap**2).sum(axis=-1)),
    "ripples": lambda gap: (gap**2 + 0.05 * (1 - np.cos(14 * gap))).sum(axis=-1),
}
OPTIMA = {"4": (0.0, 1.0, 1.0, 0.0), "7": (0.95, 0.05, 0.05, 0.95, 0.95, 0.05, 0.95)}


@dataclass
class Loss:
    shape: str
    optimum: tuple

    def __call__(self, config):
        return float(self.at(np.array(list(config.values()))))

    def at(self, points):
        return SHAPES[self.shape](points - self.optimum)


def task(shape, size):
    loss, count = Loss(shape, OPTIMA[size]), len(OPTIMA[size])
    median = float(np.median(loss.at(np.random.default_rng(0).random((4000, count)))))
    space = ConfigurationSpace({f"x{i}": (0.0, 1.0) for i in range(count)})
    return bench.Task(f"{shape}-{size}", loss, space, anchors=(0.0, median))


with TemporaryDirectory() as folder:
    results = bench.run(
        tasks=[task(shape, size) for shape in SHAPES for size in OPTIMA],
        surrogates=["gaussian-process", "random-forest", "xgboost"],
        vary={"loop": ["own", "plain"]},
        seeds=10,
        trials=60,
        out=folder,
    )
    final = results.trials.query("trial == 60")
    print(final.pivot_table("regret", "task", "surrogate", margins=True).round(4).to_string())
