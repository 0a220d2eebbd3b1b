"""Whether two sides searched in the same way. Regret in one mode says nothing about regret in another."""

import math
from collections.abc import Collection

from bench.analysis.axes import Workers
from bench.gate.baselines import BaselineSurrogate, BaselineTask, Header
from bench.report.numbers import some

_RERUN = "Run the candidate with --like, or make a new baseline."
_SAME_WITHIN = 1e-4  # a typical cost that is computed on first use may differ so much between machines


def differing_modes(old: Header, new: Header, name: str, tasks: Collection[str]) -> list[str]:
    """For one surrogate on the tasks that it ran on both sides."""
    problems = []
    if _allowance(old) != _allowance(new):
        problems.append(f"The budgets differ: {_allowance(old)} in the baseline, {_allowance(new)} in the candidate.")
    before, after = ({surrogate.name: surrogate for surrogate in side.surrogates}.get(name) for side in (old, new))
    if before is None or after is None:
        return problems
    problems += [
        f"It ran {one} in the baseline, and {other} in the candidate. {_RERUN}"
        for one, other in zip(_mode(before), _mode(after), strict=True)
        if one != other
    ]
    grown = [task for task in sorted(tasks) if before.earlier_rows.get(task) != after.earlier_rows.get(task)]
    if grown and before.earlier == after.earlier:
        counts = [side.earlier_rows.get(grown[0], 0) for side in (before, after)]
        problems.append(
            f"It started from other earlier trials on {some(grown, 3)}: on the first, {counts[0]:,} in the baseline "
            f"and {counts[1]:,} in the candidate. Give both the same sources, or make a new baseline."
        )
    elif before.earlier == after.earlier and (other := _with_other_losses(before, after, tasks)):
        problems.append(
            f"It started from other earlier trials on {some(other, 3)}: they are as many, but their scores or the "
            "direction differ. Give both the same sources, or make a new baseline."
        )
    return problems


def _with_other_losses(before: BaselineSurrogate, after: BaselineSurrogate, tasks: Collection[str]) -> list[str]:
    digests = {task: (before.earlier_losses.get(task), after.earlier_losses.get(task)) for task in sorted(tasks)}
    return [task for task, (one, other) in digests.items() if one and other and one != other]


def _allowance(side: Header) -> str:
    return f"{side.trials} trials" if side.budget is None else f"{side.budget:.10g} full evaluations"


def _mode(surrogate: BaselineSurrogate) -> tuple[str, ...]:
    return (
        f"with {Workers.of(dict(surrogate)).name}",
        "at any fidelity" if surrogate.fidelities else "at full fidelity only",
        f"from earlier tasks ({surrogate.earlier})" if surrogate.earlier else "from a cold start",
    )


def differing_measures(old: BaselineTask, new: BaselineTask) -> list[str]:
    """For a task with the same identity, which leaves out its fidelities and its costs."""
    problems = []
    from_folder = "Give the candidate as a study's folder, which is then measured as the baseline was."
    if old.fidelity and new.fidelity and old.fidelity != new.fidelity:
        problems.append(f"The fidelities of the task {old.name} have changed. Make a new baseline.")
    if old.time_unit and new.time_unit and not math.isclose(old.time_unit, new.time_unit, rel_tol=_SAME_WITHIN):
        problems.append(
            f"The typical cost of {old.name} is {old.time_unit:.6g} in the baseline and {new.time_unit:.6g} in the "
            f"candidate. If the task's costs have changed, make a new baseline. If not: {from_folder}"
        )
    if old.box != new.box:
        problems.append(f"The two sides measured the hypervolume of {old.name} from different points. {from_folder}")
    return problems
