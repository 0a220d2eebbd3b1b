"""Who won, and how surely: every pair of surrogates, tested on the runs that they share."""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy

from bench.analysis.convergence import mean_ranks
from bench.analysis.statistics import (
    ALPHA,
    estimate,
    fewest_pairs,
    holm,
    overall_mean,
    seeds_to_resolve,
    sign_flip_test,
)
from surrogates.contract import Array

MEASURES = {"area": "area under the regret curve", "final": "final regret"}


@dataclass(frozen=True, eq=False)
class Comparison:
    means: pd.Series  # by surrogate, the best first
    ranks: pd.Series
    pairs: pd.DataFrame  # `better` has the lower mean; `p` is about these tasks, `p_new_tasks` about others like them
    datasets: int

    def differ(self, one: str, other: str) -> bool:
        found = self.pairs[self.pairs["better"].isin([one, other]) & self.pairs["worse"].isin([one, other])]
        return bool((found["p"] <= ALPHA).all())

    def groups(self) -> list[list[str]]:
        """The longest stretches of the ranking in which no two surrogates differ."""
        order = list(self.ranks.sort_values(kind="stable").index)
        groups: list[list[str]] = []
        for start, first in enumerate(order):
            group = [first]
            for name in order[start + 1 :]:
                if any(self.differ(name, member) for member in group):
                    break
                group.append(name)
            if len(group) > 1 and not (groups and group[-1] in groups[-1]):
                groups.append(group)
        return groups


def compare_all(values: Array, task_of: Any, names: list[str], datasets: list[str]) -> Comparison:
    """`values` is (blocks, surrogates), lower is better. `datasets` names the dataset of each task."""
    means = overall_mean(values, task_of)
    order = np.argsort(means, kind="stable")
    better, worse = np.array(list(combinations(order, 2)), dtype=np.intp).reshape(-1, 2).T
    gaps = values[:, worse] - values[:, better]
    found, tests, tasks = estimate(gaps, task_of), len(better), len(np.unique(task_of))
    by_dataset = pd.DataFrame(gaps).groupby(task_of).mean().groupby(lambda task: datasets[task]).mean().to_numpy()
    enough = len(by_dataset) >= fewest_pairs(tests)
    p = holm(sign_flip_test(gaps, task_of))
    seeds = len(task_of) / tasks
    needed = [seeds_to_resolve(*gap, seeds, ALPHA / 2 / tests) for gap in zip(found.mean, found.error, strict=True)]
    least = max(np.ceil(fewest_pairs(tests) / tasks), np.floor(seeds) + 1)
    pairs = pd.DataFrame(
        {
            "better": np.array(names, dtype=object)[better],
            "worse": np.array(names, dtype=object)[worse],
            "difference": found.mean,
            "difference_ci": found.margin(),
            "win_share": overall_mean((gaps > 0) + 0.5 * (gaps == 0), task_of),
            "wins": (gaps > 0).sum(axis=0),
            "ties": (gaps == 0).sum(axis=0),
            "losses": (gaps < 0).sum(axis=0),
            "p": p,
            "seeds_needed": np.where(p > ALPHA, np.maximum(needed, least), np.nan),
            "p_new_tasks": holm(np.array([_wilcoxon(column) for column in by_dataset.T])) if enough else np.nan,
        }
    )
    # A Wilcoxon test speaks of the typical dataset, whose winner may not be the mean's.
    ranks = scipy.stats.rankdata(np.abs(by_dataset), axis=0)
    pairs["holds_on_new_tasks"] = (pairs["p_new_tasks"] <= ALPHA) & ((np.sign(by_dataset) * ranks).sum(axis=0) > 0)
    return Comparison(
        pd.Series(means, names).iloc[order], pd.Series(mean_ranks(values, task_of), names), pairs, len(by_dataset)
    )


def _wilcoxon(gaps: Array) -> float:
    gaps = gaps[gaps != 0]
    return float(scipy.stats.wilcoxon(gaps, method="exact" if len(gaps) <= 50 else "auto").pvalue) if len(gaps) else 1.0


def separates(values: Array) -> bool:
    """Whether the (seeds, surrogates) values of one task show any difference between surrogates."""
    if len(values) < 2 or not np.ptp(values, axis=1).any():
        return False
    if values.shape[1] == 2:
        return bool(sign_flip_test(np.diff(values), np.zeros(len(values), np.intp))[0] <= ALPHA)
    return bool(scipy.stats.friedmanchisquare(*values.T).pvalue <= ALPHA)
