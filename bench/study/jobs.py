"""From the cells of a plan's grid to the jobs that carry them out."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from bench.execution.checkpoints import FOLDER
from bench.execution.job import Job
from bench.execution.options import Execution
from bench.search.contestants import ContestantSpec
from bench.search.streams import derive_seed
from bench.store.writing import Store
from bench.study.matching import Cell
from bench.study.plan import Plan
from bench.tasks.task import Task


def new_job(plan: Plan, task: Task, contestant: ContestantSpec, seed: int, keys: tuple[str, str] = ("", "")) -> Job:
    """A run from its start. `keys` are those of the task's payload and the contestant's."""
    own_seed = plan.search_seed(task, seed)
    return Job(run=0, task=keys[0], contestant=keys[1], seed=own_seed, budget=plan.budget_of(contestant))


def as_carried_out(job: Job, plan: Plan, execution: Execution) -> Job:
    """A single search has real workers. Their number is no part of the plan, so it may resume with another."""
    if plan.kind != "search":
        return job
    return replace(job, budget=replace(job.budget, real=True, workers=execution.parallel, batch=execution.batch))


def jobs_of(cells: Sequence[Cell], store: Store, folder: Path, plan: Plan, execution: Execution) -> Iterator[Job]:
    # A run on a cluster cannot reach this folder. A single search stays here, and sends only its trials.
    checkpoints = folder.absolute() / FOLDER if plan.kind == "search" or not execution.cluster else None
    for cell in cells:
        task, contestant = cell.task.member, cell.contestant.member
        job = new_job(plan, task.subject, contestant.subject, cell.seed, (task.key, contestant.key))
        job.run, job.timeout, job.isolated = cell.run, execution.timeout, execution.timeout is not None
        job.known_digests = cell.task.log.large_files | cell.contestant.log.large_files
        job.history = store.history(cell.run) if cell.stored_trials else []
        job.reusable = [trial for trial in store.history(cell.reuses) if not trial.error] if cell.reuses else []
        job.earlier = store.earlier_tasks(cell.start)
        if checkpoints and task.subject.takes_checkpoint:
            # All attempts at a cell share one, so that a retry finds the folders of the trials that it reuses.
            attempts = derive_seed(contestant.name, repr(contestant.mode), cell.seed)
            job.checkpoints = str(checkpoints / f"{cell.task.bases[0].id}-{attempts}")
        yield job
