"""What a study's warm runs started from."""

import pandas as pd

from bench.report.model import Table
from bench.report.numbers import some
from bench.store.reading import Records
from bench.store.starts import ON_OWN_DATASET


def _starts(records: Records) -> pd.DataFrame:
    """A row for each task and each start that runs on it had."""
    sources = {name: about.get("earlier") for name, about in records.surrogates.items()}
    runs = records.runs[["task", "surrogate"]].join(records.starts, how="inner")
    starts = runs.assign(sources=runs["surrogate"].map(sources))
    return starts[["task", "sources", "tasks", "rows", "notes"]].drop_duplicates()


def about_the_sources(records: Records) -> list[str]:
    """Who had earlier tasks, where the name does not say so, and which tasks had their own dataset among those."""
    unmarked: dict[str, list[str]] = {}
    for name, about in records.surrogates.items():
        if about.get("earlier") and "earlier=" not in name:
            unmarked.setdefault(about["earlier"], []).append(name)
    notes = [f"{some(names)} started from earlier tasks: {sources}." for sources, names in unmarked.items()]
    if len(records.starts) and (own := [s.task for s in _starts(records).itertuples() if ON_OWN_DATASET in s.notes]):
        notes.append(
            f"The earlier tasks of {some([*dict.fromkeys(own)])} include trials on the same dataset. A warm start "
            "gains more there than it would on a new one."
        )
    return notes


def sources_table(records: Records) -> list[Table]:
    """Empty without warm runs."""
    if records.starts.empty or (data := _starts(records)).empty:
        return []
    rows = [(start.task, " ".join(start.notes.split())) for start in data.itertuples()]
    caption = "What the warm runs started from"
    return [Table("earlier-tasks", caption, ("task", "used and left out"), rows, data, labels=2, folded=len(rows) > 4)]
