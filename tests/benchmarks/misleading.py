"""Runs the study of tasks whose early results mislead: python tests/benchmarks/misleading.py FOLDER

Each task is an instance of LCBench. Its last epoch is the real one, and all earlier epochs lie in one of three ways.
"""

import math
import sys
from dataclasses import dataclass
from itertools import product

import numpy as np

import bench
from bench.search.space import Space
from bench.search.streams import stream
from bench.tasks.families.yahpo import Prediction, search_space

INSTANCES, LAST_EPOCH = ("167168", "189873", "189906"), 52
SPACE = Space(search_space("lcbench"))
DISPLACEMENT = np.array([0, -0.4, 0, 0.4, 0, -0.4, 0])  # at a ninth of the epochs, as shares of each range


@dataclass
class Misleading:
    prediction: Prediction
    lie: str

    def __call__(self, config, fidelity):
        if fidelity == LAST_EPOCH:
            return self.accuracy(config, fidelity)
        if self.lie == "reversed":
            return 100 - self.accuracy(config, fidelity)
        if self.lie == "noise":
            return 100 * stream(0, repr(config), fidelity).random()
        # Early results look sound, and agree with the last on which configurations are bad. Their optimum is elsewhere.
        moved = SPACE.encode(config) + DISPLACEMENT * math.log(LAST_EPOCH / fidelity, 9)
        return self.accuracy(SPACE.decode(moved.clip(0, 1)), fidelity)

    def accuracy(self, config, epoch):
        return self.prediction.outputs(config, {"epoch": epoch})["val_accuracy"]


def misleading_task(instance, lie, resumes):
    real = bench.build_task(f"lcbench/{instance}")
    return bench.Task(
        f"{lie}-{'resuming' if resumes else 'restarting'}-{instance}",
        Misleading(real.objective, lie),
        SPACE.source,
        maximize=True,
        fidelity=(1, LAST_EPOCH),
        resumes=resumes,
        anchors=real.anchors,
        dataset=real.dataset,
        credit=real.credit,
    )


if __name__ == "__main__":
    tasks = [misleading_task(*case) for case in product(INSTANCES, ("reversed", "noise", "displaced"), (True, False))]
    full = {"surrogate": "gaussian-process", "name": "gaussian-process-full", "fidelities": False}
    study = {"surrogates": ["gaussian-process", full], "first_seed": 100, "seeds": 10, "budget": 30}
    print(bench.run(tasks=tasks, **study, jobs=1, out=sys.argv[1]))
