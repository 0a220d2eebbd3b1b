"""A large study on YAHPO's tasks. First run: surrobench fetch yahpo lcbench rbv2_rpart"""

import bench
from bench.tasks.registry import TASKS

MOST_SECONDS = 600


def test_a_hundred_yahpo_tasks(ratios, surrobench):
    tasks = [*TASKS.members("lcbench"), *TASKS.members("rbv2_rpart")][:100]
    named = [word for task in tasks for word in ("--task", task)]
    wall, _ = ratios.ours(lambda: surrobench("run", *named, "--seeds", 10, "--trials", 60, "--jobs", 2, "--out", "big"))
    results = bench.load("big")
    assert len(results.trials) == 100 * 4 * 10 * 60
    spent = results.records.runs.groupby("surrogate")["suggest_seconds"].sum()
    ratios.within(
        "100 YAHPO tasks × 4 contestants × 10 seeds × 60 trials on two cores, with the report",
        f"{wall:.0f} s (target {MOST_SECONDS}); in the contestants: "
        + ", ".join(f"{name} {seconds:.0f} s" for name, seconds in spent.items()),
        wall,
        MOST_SECONDS,
    )
