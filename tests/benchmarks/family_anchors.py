"""Remakes shipped anchors of YAHPO's or the learners' tasks: python tests/benchmarks/family_anchors.py NAME...

A name without a slash stands for all instances of that YAHPO scenario. New anchors move every score on a task, so run
this only for a task that is new or has changed.
"""

import json
import sys
from functools import cache
from pathlib import Path

import numpy as np

import bench
from bench.tasks.families import yahpo
from bench.tasks.families.anchor_search import Effort, find_anchors

FILE = Path(yahpo.__file__).with_name("anchors.json")
FOR_LIVE_TASKS = Effort(300, ((8, 4, 4), (3, 8, 5), (1, 12, 8)))


def anchors_of(task):
    if isinstance(task.objective, yahpo.Prediction):
        return {yahpo.anchor_key(task): yahpo.search_anchors(task)}
    score = cache(lambda items: task.objective(dict(items)))

    def scores(vectors):
        return np.array([score(tuple(task.encoding.decode(vector).items())) for vector in vectors])

    return {task.name: find_anchors(task, scores, FOR_LIVE_TASKS)}


for given in sys.argv[1:]:
    for name in [given] if "/" in given else [f"{given}/{instance}" for instance in yahpo.instances(given)]:
        print(found := anchors_of(bench.build_task(name)), flush=True)
        anchors = json.loads(FILE.read_text("utf-8")) | found
        lines = ",\n".join(f'  "{key}": {json.dumps(anchors[key])}' for key in sorted(anchors))
        FILE.write_text("{\n" + lines + "\n}\n", "utf-8")
