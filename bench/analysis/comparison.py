"""Who won, and how surely: pairs of surrogates, each tested on the runs that its two sides share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd
import scipy

from bench.analysis.statistics import (
    ALPHA,
    estimate,
    fewest_pairs,
    holm,
    level_of_each,
    mean_ranks,
    paired_tests,
    seeds_for_t_test,
    sign_flip_test,
    task_means,
)
from surrogates.contract import Array

MEASURES = {"area": "area under the regret curve", "final": "final regret", "test": "loss on the test split"}
REGRETS = ("area", "final")


@dataclass(frozen=True, eq=False)
class Comparison:
    """The rankings rest on the blocks that all surrogates share, and are empty if there are none."""

    means: pd.Series  # by surrogate, the best first
    ranks: pd.Series  # the mean over runs
    dataset_ranks: pd.Series  # the mean over datasets
    pairs: pd.DataFrame  # `better` has the lower mean; `p` is about these tasks, `p_new_tasks` about others like them
    tasks: int  # behind the rankings
    datasets: int

    @property
    def datasets_needed(self) -> int:
        return fewest_pairs(len(self.pairs))

    def of(self, name: str) -> pd.DataFrame:
        """The pairs with this surrogate, from its side: `rival`, and its `lead`, which is negative if it is behind."""
        pairs = self.pairs[(self.pairs["better"] == name) | (self.pairs["worse"] == name)]
        ahead = pairs["better"] == name
        return pairs.assign(
            rival=pairs["worse"].where(ahead, pairs["better"]),
            lead=pairs["difference"].where(ahead, -pairs["difference"]),
            wins=pairs["wins"].where(ahead, pairs["losses"]),
            losses=pairs["losses"].where(ahead, pairs["wins"]),
        ).sort_values("lead", kind="stable")

    def differ(self, one: str, other: str, column: str = "p") -> bool:
        found = self.pairs[self.pairs["better"].isin([one, other]) & self.pairs["worse"].isin([one, other])]
        return bool((found[column] <= ALPHA).any())

    def groups(self, across_datasets: bool = False) -> list[list[str]]:
        """The longest stretches of the ranking in which no two surrogates differ."""
        ranks, column = (self.dataset_ranks, "p_new_tasks") if across_datasets else (self.ranks, "p")
        return _stretches(list(ranks.sort_values(kind="stable").index), lambda a, b: self.differ(a, b, column))


def _stretches(order: list[str], differ: Callable[[str, str], bool]) -> list[list[str]]:
    groups: list[list[str]] = []
    for start, first in enumerate(order):
        group = [first]
        for name in order[start + 1 :]:
            if any(differ(name, member) for member in group):
                break
            group.append(name)
        if len(group) > 1 and not (groups and group[-1] in groups[-1]):
            groups.append(group)
    return groups


def compare_all(
    values: Array, task_of: Any, names: Sequence[str], datasets: Sequence[str], against: str | None = None
) -> Comparison:
    """`values` is (blocks, surrogates): lower is better, and NaN is no run. `datasets` names each task's dataset.

    With `against`, only the pairs with that surrogate are tested, which needs a smaller correction.
    """
    shared = ~np.isnan(values).any(axis=1)
    means = ranks = dataset_ranks = pd.Series(dtype=np.float64)
    order, by_dataset = np.arange(len(names)), np.empty((0, len(names)))
    if shared.any():
        means = pd.Series(estimate(values[shared], task_of[shared]).mean, names)
        ranks = pd.Series(mean_ranks(values[shared], task_of[shared]), names)
        by_dataset = _dataset_means(values[shared], task_of[shared], datasets)
        dataset_ranks = pd.Series(scipy.stats.rankdata(by_dataset, axis=1).mean(axis=0), names)
        order = np.argsort(means.to_numpy(), kind="stable")
        means = means.iloc[order]
    wanted = [(a, b) for a, b in combinations(order.tolist(), 2) if against in (None, names[a], names[b])]
    pairs = _pairs(values, task_of, np.array(wanted, dtype=np.intp).reshape(-1, 2), names, datasets)
    return Comparison(means, ranks, dataset_ranks, pairs, len(np.unique(task_of[shared])), len(by_dataset))


def _pairs(values: Array, task_of: Any, wanted: Any, names: Sequence[str], datasets: Sequence[str]) -> pd.DataFrame:
    gaps = values[:, wanted[:, 1]] - values[:, wanted[:, 0]]
    met = ~np.isnan(gaps).all(axis=0)
    gaps, wanted = gaps[:, met], wanted[met]
    present = ~np.isnan(gaps)
    # On all the seeds that two share, their order may not be the one on the seeds that everyone shares.
    reverse = estimate(gaps, task_of, present).mean < 0
    gaps, wanted = np.where(reverse, -gaps, gaps), np.where(reverse[:, None], wanted[:, ::-1], wanted)
    found, margin, p = paired_tests(gaps, task_of)
    runs, tasks = present.sum(axis=0), np.count_nonzero(task_means(gaps, task_of, present).counts, axis=0)
    errors = np.where(np.isnan(found.error), estimate(gaps, task_of, present).error, found.error)
    level = level_of_each(len(wanted))
    needed = [seeds_for_t_test(*pair, level) for pair in zip(found.mean, errors, runs / tasks, tasks, strict=True)]
    pairs = pd.DataFrame(
        {
            "better": np.array(names, dtype=object)[wanted[:, 0]],
            "worse": np.array(names, dtype=object)[wanted[:, 1]],
            "difference": found.mean + 0.0,
            "difference_ci": margin,
            "win_share": estimate((gaps > 0) + 0.5 * (gaps == 0), task_of, present).mean,
            "wins": (gaps > 0).sum(axis=0),
            "ties": (gaps == 0).sum(axis=0),
            "losses": (gaps < 0).sum(axis=0),
            "p": p,
            "seeds_needed": np.where(p > ALPHA, needed, np.nan),
        }
    )
    return pairs.assign(**_on_new_tasks(_dataset_means(gaps, task_of, datasets)), runs=runs, tasks=tasks)


def _dataset_means(values: Array, task_of: Any, datasets: Sequence[str]) -> Array:
    return pd.DataFrame(values).groupby(task_of).mean().groupby(lambda task: datasets[task]).mean().to_numpy()


def _on_new_tasks(gaps: Array) -> dict[str, Any]:
    """Wilcoxon's test on the columns of (datasets, pairs), with Holm's correction."""
    enough = np.count_nonzero(~np.isnan(gaps), axis=0) >= fewest_pairs(gaps.shape[1])
    differing = [column[np.abs(column) > 0] for column in gaps.T]
    alone = [_wilcoxon(column) if tested else 1.0 for column, tested in zip(differing, enough, strict=True)]
    p = np.where(enough, holm(np.array(alone)), np.nan)
    # The test speaks of the typical dataset, whose winner may not be the mean's.
    same_winner = np.array([np.sign(column) @ scipy.stats.rankdata(np.abs(column)) > 0 for column in differing], bool)
    return {"p_new_tasks": p, "holds_on_new_tasks": (p <= ALPHA) & same_winner}


def _wilcoxon(gaps: Array) -> float:
    return float(scipy.stats.wilcoxon(gaps, method="exact" if len(gaps) <= 50 else "auto").pvalue) if len(gaps) else 1.0


def separates(values: Array) -> bool:
    """Whether the (seeds, surrogates) values of one task show any difference between surrogates."""
    if len(values) < 2 or not np.ptp(values, axis=1).any():
        return False
    if values.shape[1] == 2:
        return bool(sign_flip_test(np.diff(values), np.zeros(len(values), np.intp))[0] <= ALPHA)
    return bool(scipy.stats.friedmanchisquare(*values.T).pvalue <= ALPHA)


def tasks_behind_a_lead(gaps: Array, task_of: Any) -> tuple[list[int], float, float] | None:
    """The few tasks that supply most of a positive mean gap, if there are such; their share; the mean without them.

    Most is over half. Few is at most a quarter of the tasks, or one of three that supplies over two thirds.
    """
    present = ~np.isnan(gaps)
    tasks, by_task = np.unique(task_of[present]), task_means(gaps[present], task_of[present]).means
    if len(tasks) < 3 or by_task.sum() <= 0:
        return None
    order = np.argsort(-by_task, kind="stable")
    shares = by_task[order].cumsum() / by_task.sum()
    few = int(np.argmax(shares > 0.5)) + 1
    if few > max(1, len(tasks) // 4) or shares[few - 1] <= 2 * few / len(tasks):
        return None
    return tasks[order[:few]].tolist(), float(shares[few - 1]), float(by_task[order[few:]].mean())
