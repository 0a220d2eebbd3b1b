"""The gate's judgements as a document."""

from collections.abc import Sequence

from bench.analysis.gate import Change, Judgement, gravest
from bench.report.model import Block, Document, Section, Table, Text
from bench.report.numbers import BLANK, percent

_MEANING = {
    "pass": "a worsening beyond the margin is ruled out",
    "regression": "the candidate is worse than the baseline",
    "inconclusive": "these runs cannot decide",
    "incomparable": "the two sides did not run the same thing",
}


def _change(change: Change) -> str:
    interval = f" ({percent(change.low, True)} to {percent(change.high, True)})" if change.low <= change.high else ""
    return percent(change.estimate, True) + interval


def gate_report(judgements: Sequence[Judgement]) -> Document:
    status = gravest([judgement.status for judgement in judgements])
    rows = [
        (
            *(j.surrogate, j.status + ", improved" * j.improved, _change(j.regret), percent(j.regret.margin)),
            *(f"{j.pairs:,}", "{:,} to {:,}".format(*j.failed_trials) if j.pairs else BLANK),
            percent(j.time.estimate, True) + " (advisory)" * (j.time.estimate > -1 and not j.time_decides),
        )
        for j in judgements
    ]
    header = ("surrogate", "verdict", "change in regret", "margin", "pairs", "failed trials", "time a suggestion")
    caption = "Lower is better. Each end of an interval holds with 95% confidence."
    blocks: list[Block] = [
        Text(f"{status.upper()}: {_MEANING[status]}.", lead=True),
        Table("gate", caption, header, rows, labels=2),
    ]
    for j in judgements:
        remarks = list(j.reasons)
        for word, drivers in (
            ("Worse", [task for task, change in j.tasks.items() if change.low > 0 and j.status != "pass"]),
            ("Better", [task for task, change in reversed(j.tasks.items()) if change.high < 0 and j.improved]),
        ):
            if drivers:
                remarks.append(f"{word} most of all on {', '.join(f'{t} {_change(j.tasks[t])}' for t in drivers[:4])}.")
        if remarks:
            blocks.append(Text(f"{j.surrogate}: {' '.join(remarks)}"))
    return Document("", [Section("", blocks)])
