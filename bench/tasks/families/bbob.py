"""BBOB's 24 noiseless functions, each in its first instance, as ioh computes them."""

import re
from typing import Any

import ioh
import numpy as np
from ConfigSpace import ConfigurationSpace

from bench.core import Config
from bench.tasks.ceiling import ceiling
from bench.tasks.families.members import BBOB_FUNCTIONS
from bench.tasks.task import Task
from surrogates.errors import InputError

MOST_DIMENSIONS, BOUND, INSTANCE = 100, 5.0, 1
RANDOM_POINTS = 10_000
CREDIT = (
    "Hansen, Finck, Ros and Auger (2009). Real-parameter black-box optimization benchmarking 2009: noiseless "
    "functions definitions. INRIA RR-6829. Computed by ioh: de Nobel, Ye, Vermetten, Wang, Doerr and Bäck (2024). "
    "IOHexperimenter: benchmarking platform for iterative optimization heuristics. Evolutionary Computation 32(3)."
)


class Function:
    def __init__(self, number: int, dimensions: int) -> None:
        self.number, self.names = number, [f"x{position:02}" for position in range(1, dimensions + 1)]
        self.problem = ioh.get_problem(number, INSTANCE, dimensions, ioh.ProblemClass.BBOB)

    def __reduce__(self) -> Any:
        return Function, (self.number, len(self.names))

    def definition(self) -> Any:
        return "bbob", self.number, INSTANCE, len(self.names)

    def __call__(self, config: Config) -> float:
        return float(self.problem([config[name] for name in self.names]))


def build(family: str, member: str) -> Task:
    """`member` is FUNCTION/DIMENSIONS."""
    match = re.fullmatch(r"([1-9][0-9]?)/([1-9][0-9]{0,2})", member)
    number, dimensions = map(int, match.groups()) if match else (0, 0)
    if not (1 <= number <= BBOB_FUNCTIONS and 2 <= dimensions <= MOST_DIMENSIONS):
        raise InputError(
            f"Unknown task '{family}/{member}'. Write bbob/FUNCTION/DIMENSIONS, as in bbob/8/5, with a function "
            f"from 1 to {BBOB_FUNCTIONS} and 2 to {MOST_DIMENSIONS} dimensions."
        )
    function = Function(number, dimensions)
    points = np.random.RandomState(0).uniform(-BOUND, BOUND, (RANDOM_POINTS, dimensions))
    floor, draws = float(function.problem.optimum.y), np.array(function.problem(points.tolist()))
    return Task(
        f"{family}/{member}",
        function,
        ConfigurationSpace(dict.fromkeys(function.names, (-BOUND, BOUND))),
        metric="value",
        anchors=(floor, float(f"{ceiling(floor, float(np.median(draws)), draws):.10g}")),
        dataset=f"bbob/{number}",
        family=family,
        credit=CREDIT,
    )
