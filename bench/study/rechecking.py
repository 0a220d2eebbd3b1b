"""Finds out whether this release of surrobench still gives the runs that another release stored."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from bench.core import EarlierTask, Trial
from bench.execution.job import Job
from bench.store.progress import Progress

# A release changes a model for all runs or for none, so a sample that takes about this long is enough.
REPLAY_SECONDS = 10.0
LOSSES_CHECKED = 3


class Candidate(NamedTuple):
    """A stored run's job, and functions that read its trials and what it started from."""

    job: Job
    history: Callable[[], list[Trial]]
    earlier: Callable[[], Sequence[EarlierTask]]


def replays(runs: Sequence[Candidate], everything: bool = False) -> Iterator[Job]:
    """Jobs that replay a contestant's stored runs, task by task in turn. They evaluate nothing."""
    turns: Counter[str] = Counter()

    def turn(run: Candidate) -> int:
        turns[run.job.task] += 1
        return turns[run.job.task]

    seconds = 0.0
    for job, history, earlier in sorted(runs, key=turn):
        if seconds > REPLAY_SECONDS and not everything:
            return
        trials = history()
        seconds += sum(trial.suggest_seconds + 1e-4 for trial in trials)
        yield replace(job, history=trials, earlier=earlier(), check="proposals")


def reevaluations(runs: Sequence[Candidate]) -> Iterator[Job]:
    """A job that evaluates a few of a task's stored trials again: the quickest that succeeded."""
    for job, history, _ in runs:
        if succeeded := [trial for trial in history() if not trial.error and not trial.continues]:
            job.history, job.check = sorted(succeeded, key=lambda trial: trial.seconds)[:LOSSES_CHECKED], "losses"
            yield job
            return


def first_difference(endings: Iterable[Progress]) -> str:
    for ending in endings:
        if ending.note:
            return ending.note
        if ending.status == "failed":
            return f"it now fails with {ending.error.strip().splitlines()[-1]}"
    return ""
