"""What more workers bring, and how well each contestant's runs fit the horizon."""

import numpy as np
import pandas as pd

from bench.analysis.axes import Workers, but_for_workers, in_typical_costs
from bench.analysis.findings import Findings
from bench.analysis.progress import time_units
from bench.analysis.races import race, runs_of, with_interval
from bench.analysis.statistics import overall_mean

SPEEDUP_COLUMNS = [
    *("surrogate", "workers", "batch", "busy_workers", "against", "runs", "target_regret", "time_against", "time"),
    *("speedup", "speedup_low", "speedup_high"),
]


def clock_table(group: Findings) -> pd.DataFrame:
    """By surrogate, as means over its runs in a parallel group.

    `trials` were made, and `trials_in_time` ended by the horizon. `end` is when the last one ended, and `active` the
    share of the horizon before that. `busy_workers` is the number at work up to then.
    """
    records, curves, axis, ends = group.records, group.curves, group.axis, group.progress.position
    facts = {"end": ends, "in_time": group.in_time, "work": in_typical_costs(records, "cost", time_units(group.scales))}
    by_run = pd.DataFrame(facts).groupby(records.trials["run"])
    runs = by_run.agg(
        trials=("end", "size"), trials_in_time=("in_time", "sum"), end=("end", "max"), work=("work", "sum")
    )
    runs = runs.assign(active=(runs["end"] / axis.horizon).clip(upper=1), busy_workers=runs["work"] / runs["end"])
    runs = runs.join(records.runs[["task", "surrogate"]]).loc[runs.index.isin(curves.run_ids.ravel())]
    means = {
        name: overall_mean(own[runs.columns[:-2]].fillna(0).to_numpy(np.float64), pd.factorize(own["task"])[0])
        for name, own in runs.groupby("surrogate", sort=False)
    }
    return pd.DataFrame.from_dict(means, "index", columns=runs.columns[:-2]).drop(columns="work")


def speedups(findings: Findings) -> pd.DataFrame:
    """A row for each contestant with several workers, against the same contestant with the fewest."""
    records = findings.records
    if not any(Workers.of(about).parallel for about in records.surrogates.values()):
        return pd.DataFrame(columns=SPEEDUP_COLUMNS)
    timed = on_the_clock(findings)
    references: dict[str, str] = {}
    for name in timed:
        references.setdefault(but_for_workers(records.surrogates[name]), name)
    busy = {name: n for group in findings.groups.values() for name, n in clock_table(group)["busy_workers"].items()}
    rows = []
    for name, about in records.surrogates.items():
        workers = Workers.of(about)
        if name not in busy or workers.parallel == 1:
            continue
        row = {"surrogate": name, "workers": workers.parallel, "batch": workers.batch, "busy_workers": busy[name]}
        against = references[but_for_workers(about)]
        if against != name and (found := race(timed[against], timed[name])):
            row |= {"against": against, "runs": found.runs, "target_regret": max(found.finals)}
            row |= {"time_against": found.first[0], "time": found.second[0]}
            row |= with_interval("speedup", found.first / found.second)
        rows.append(row)
    return pd.DataFrame(rows, columns=SPEEDUP_COLUMNS)


def on_the_clock(findings: Findings) -> dict[str, pd.DataFrame]:
    """Each contestant's regret against simulated time, from the fewest workers to the most."""
    return {
        name: runs_of(group.records, group.curves, name)
        for group in findings.groups.values()
        for name in group.records.surrogates
    }
