"""Chooses where a plan's jobs are carried out: in this process, in worker processes, or on a cluster."""

from collections.abc import Iterator, Sequence

from bench.execution.job import Job
from bench.execution.options import Execution
from bench.execution.pool import Sink, in_this_process, in_workers
from bench.provenance.environment import cores_for
from bench.provenance.inputs import Inputs, states_now
from bench.study.members import Member, kept_apart, own_changes_forgiven
from bench.study.plan import Plan


def stays_in_process(plan: Plan, execution: Execution) -> bool:
    needs_worker = any(getattr(contestant.target, "needs_worker", False) for contestant in plan.contestants)
    return execution.jobs == 1 and execution.timeout is None and execution.cluster is None and not needs_worker


class Dispatcher:
    """Refuses, as it is made, a cluster with other versions and code that cannot be sent to a worker."""

    def __init__(self, plan: Plan, members: Sequence[Member], execution: Execution) -> None:
        self.execution, self.is_in_process, self._members = execution, stays_in_process(plan, execution), members
        self.libraries = dict(sorted(item for member in members for item in member.libraries.items()))
        self._cluster = execution.cluster(self.libraries) if execution.cluster else None
        self._cores = 100_000 if self._cluster else cores_for(execution.jobs)
        self._packed = {} if self.is_in_process else {member.key: member.packed() for member in members}

    def demands(self, contestant: Member) -> tuple[int, int]:
        """The workers that it can use, and the threads for each."""
        return contestant.subject.demands(self._cores)

    def look(self, inputs: Inputs) -> Inputs:
        """The present states of these inputs, as a run would find them."""
        return self._cluster.call(states_now, inputs) if self._cluster else states_now(inputs)

    def carry_out(self, jobs: Iterator[Job], workers: int, threads: int, sink: Sink) -> None:
        if self.is_in_process:
            with own_changes_forgiven(self._members):
                payloads = {member.key: member.payload for member in self._members}
                in_this_process(kept_apart(jobs, self._members), payloads, threads, sink)
        else:
            (self._cluster or in_workers)(jobs, self._packed, workers, threads, sink)
