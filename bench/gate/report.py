"""The gate's judgements as a document."""

from collections.abc import Sequence

from bench.gate.judging import Change, Judgement, gravest
from bench.report.model import Document, Section, Table, Text
from bench.report.numbers import BLANK, percent

_MEANING = {
    "pass": "a worsening beyond the margin is ruled out",
    "regression": "the candidate is worse than the baseline",
    "inconclusive": "these runs cannot decide",
    "incomparable": "the two sides did not run the same thing, or the candidate is out of date",
}


def _change(change: Change) -> str:
    interval = f" ({percent(change.low, True)} to {percent(change.high, True)})" if change.low <= change.high else ""
    return percent(change.estimate, True) + interval


def _row(judgement: Judgement) -> tuple[str, ...]:
    status = f"{judgement.status}, improved" if judgement.improved else judgement.status
    regret = _change(judgement.regret), percent(judgement.regret.margin)
    failed = "{:,} to {:,}".format(*judgement.failed_trials) if judgement.pairs else BLANK
    time = percent(judgement.time.estimate, True)
    if time != BLANK and not judgement.time_decides:
        time += " (advisory)"
    return judgement.surrogate, status, *regret, f"{judgement.pairs:,}", failed, time


def _remarks(judgement: Judgement) -> list[str]:
    tasks, remarks = judgement.tasks, list(judgement.reasons)
    worse = [task for task in tasks if tasks[task].low > 0 and judgement.status != "pass"]
    better = [task for task in reversed(tasks) if tasks[task].high < 0 and judgement.improved]
    for word, drivers in (("Worse", worse), ("Better", better)):
        if drivers:
            remarks.append(f"{word} most of all on {', '.join(f'{t} {_change(tasks[t])}' for t in drivers[:4])}.")
    return remarks


def gate_report(judgements: Sequence[Judgement], notes: Sequence[str] = ()) -> Document:
    status = gravest([judgement.status for judgement in judgements])
    header = ("surrogate", "verdict", "change in regret", "margin", "pairs", "failed trials", "time a suggestion")
    caption = "Lower is better. Each end of an interval holds with 95% confidence."
    table = Table("gate", caption, header, list(map(_row, judgements)), labels=2)
    remarks = [Text(f"{j.surrogate}: {' '.join(said)}") for j in judgements if (said := _remarks(j))]
    remarks += map(Text, notes)
    return Document("", [Section("", [Text(f"{status.upper()}: {_MEANING[status]}.", lead=True), table, *remarks])])
