"""Each warm contestant beside its cold twin."""

import pandas as pd

from bench.analysis.findings import Findings
from bench.analysis.races import race, runs_of, with_interval
from bench.analysis.statistics import paired_tests

SAVINGS_COLUMNS = [
    *("surrogate", "cold", "unit", "runs", "regret_cold", "regret_warm", "needed_cold", "needed_warm"),
    *("saved", "saved_low", "saved_high", "area_gain", "area_gain_ci", "p"),
]


def savings(group: Findings) -> pd.DataFrame:
    """`needed_*` is where each side's mean curve reaches the worse of the two final regrets, in the `unit`."""
    records, curves, about = group.records, group.curves, group.records.surrogates
    twins = {name: warm["cold"] for name, warm in about.items() if warm.get("cold") in about}
    rows, areas = [], curves.measure("area")
    for warm, cold in twins.items():
        if (found := race(runs_of(records, curves, cold), runs_of(records, curves, warm))) is None:
            continue
        gains = areas[:, curves.surrogates.index(cold)] - areas[:, curves.surrogates.index(warm)]
        test = paired_tests(gains[:, None], curves.task_of, len(twins))
        rows.append(
            {"surrogate": warm, "cold": cold, "unit": curves.axis.kind, "runs": found.runs}
            | {"regret_cold": found.finals[0], "regret_warm": found.finals[1]}
            | {"needed_cold": found.first[0], "needed_warm": found.second[0]}
            | with_interval("saved", found.first - found.second)
            | {"area_gain": test.found.mean[0], "area_gain_ci": test.margin[0], "p": test.p[0]}
        )
    return pd.DataFrame(rows, columns=SAVINGS_COLUMNS)
