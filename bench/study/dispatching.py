"""Chooses where a plan's jobs are carried out: in this process, in worker processes, or on a cluster."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext

from bench.execution.evaluation_pool import local_pool
from bench.execution.evaluators import EvaluationPool
from bench.execution.job import Job
from bench.execution.options import Execution
from bench.execution.pool import Sink, in_this_process, in_workers
from bench.provenance.environment import cores_for
from bench.provenance.inputs import Inputs, states_now
from bench.study.jobs import as_carried_out
from bench.study.members import Member, kept_apart, own_changes_forgiven
from bench.study.plan import Plan


def stays_in_process(plan: Plan, execution: Execution) -> bool:
    """Whether the runs do. A single search may still send its trials elsewhere."""
    if plan.kind == "search" and execution.cluster:
        return True
    needs_worker = any(getattr(contestant.target, "needs_worker", False) for contestant in plan.contestants)
    return execution.jobs == 1 and execution.timeout is None and execution.cluster is None and not needs_worker


class Dispatcher:
    """Refuses, as it is made, a cluster with other versions and code that cannot be sent to a worker."""

    def __init__(self, plan: Plan, members: Sequence[Member], execution: Execution) -> None:
        self.execution, self.is_in_process, self._members = execution, stays_in_process(plan, execution), members
        self._plan = plan
        self.libraries = dict(sorted(item for member in members for item in member.libraries.items()))
        self._cluster = execution.cluster(self.libraries) if execution.cluster else None
        self._cores = 100_000 if self._cluster else cores_for(execution.jobs)
        sent = members  # the tasks come first among them
        if self.is_in_process:
            sent = members[: len(plan.tasks)] if execution.sends_trials else []
        self._packed = {member.key: member.packed() for member in sent}
        self._payloads = {member.key: member.payload for member in members}

    def demands(self, contestant: Member) -> tuple[int, int]:
        """The workers that it can use, and the threads for each."""
        return contestant.subject.demands(self._cores)

    def look(self, inputs: Inputs) -> Inputs:
        """The present states of these inputs, as a run would find them."""
        return self._cluster.call(states_now, inputs) if self._cluster else states_now(inputs)

    def carry_out(self, jobs: Iterator[Job], workers: int, threads: int, sink: Sink) -> None:
        jobs = (as_carried_out(job, self._plan, self.execution) for job in jobs)
        if self.is_in_process:
            with own_changes_forgiven(self._members):
                in_this_process(kept_apart(jobs, self._members), self._payloads, threads, sink, self._open_pool)
        else:
            (self._cluster or in_workers)(jobs, self._packed, workers, threads, sink)

    def _open_pool(self, job: Job) -> AbstractContextManager[EvaluationPool | None]:
        if job.task not in self._packed:
            return nullcontext()
        open_pool = self._cluster.evaluation_pool if self._cluster else local_pool
        return open_pool(job, self._payloads[job.task], self._packed[job.task])
