"""What a study may hold."""

OVERALL = "overall"  # all tasks together in the tables, and so no task's name
MOST_TRIALS = 100_000
MOST_BUDGET = 10_000  # full evaluations in a run
MOST_RUNS = 1_000_000
MOST_TRIALS_IN_ALL = 20_000_000
