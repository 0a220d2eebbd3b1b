"""Under `--vary`: how much each factor matters. The factors are the model and each option that was varied."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import comb
from typing import Any

import numpy as np
import pandas as pd

from bench.analysis.statistics import ALPHA, estimate, paired_tests
from surrogates.contract import Array

Levels = Mapping[str, str]  # a contestant's level of each factor
ANY = ""  # the level of a setting that the model lacks


@dataclass(frozen=True, eq=False)
class Effects:
    factors: pd.DataFrame  # the largest effect first: the gap between a factor's `best` and `worst` level
    levels: pd.DataFrame  # each level's mean
    first_stands_out: bool  # whether the largest effect exceeds every other beyond noise


def levels_of(contestants: Sequence[Mapping[str, Any]]) -> list[Levels]:
    """From the surrogates' stored descriptions. Empty for one that is no part of the crossing.

    A model that lacks a varied setting, as the GP lacks `rounds`, is the same at each of its levels, so it belongs.
    """
    varied = {factor for about in contestants for factor in about.get("varied", ())}
    settings = {factor for about in contestants for factor in about.get("varied", ()) if factor in about["settings"]}

    def is_crossed(about: Mapping[str, Any]) -> bool:
        if "parts" not in about or about["own_loop"] or not varied:
            return False
        if not about.get("varied"):
            return varied == settings
        return not any(factor in about["options"] and factor not in about["varied"] for factor in varied)

    found = [{"model": a["parts"]["model"], **a.get("varied", {})} if is_crossed(a) else {} for a in contestants]
    return [levels | dict.fromkeys(sorted(settings - levels.keys()), ANY) if levels else {} for levels in found]


def effects(values: Array, task_of: Any, contestants: Sequence[Levels]) -> Effects | None:
    """`values` is (blocks, contestants): lower is better, and NaN is no run. None if no factor has two levels."""
    crossed = [column for column, levels in enumerate(contestants) if levels]
    shared = ~np.isnan(values[:, crossed]).any(axis=1)
    values, task_of = values[shared], task_of[shared]
    names = dict.fromkeys(factor for levels in contestants for factor in levels)
    factors = {name: means for name in names if len(means := _level_means(values, contestants, name)) > 1}
    if not factors or not shared.any():
        return None
    tests = sum(comb(len(means), 2) for means in factors.values())  # the best and the worst are picked among all pairs
    rows, level_rows, gaps = [], [], {}
    for factor, means in factors.items():
        found = {level: estimate(runs, task_of) for level, runs in means.items()}
        best, *_, worst = order = sorted(found, key=lambda level: found[level].mean)
        gaps[factor] = means[worst] - means[best]
        test = paired_tests(gaps[factor][:, None], task_of, tests)
        rows.append((factor, best, worst, test.found.mean[0], test.margin[0], test.p[0]))
        level_rows += [(factor, level, found[level].mean, found[level].margin()) for level in order]
    table = pd.DataFrame(rows, columns=["factor", "best", "worst", "effect", "effect_ci", "p"])
    table = table.sort_values("effect", ascending=False, kind="stable", ignore_index=True)
    first, *others = table["factor"]
    # Two effects could have been compared on any pair of levels of each, in either order.
    contrasts = sum(2 * comb(len(a), 2) * comb(len(b), 2) for a, b in combinations(factors.values(), 2))
    leads = (paired_tests((gaps[first] - gaps[other])[:, None], task_of, contrasts).p[0] for other in others)
    levels = pd.DataFrame(level_rows, columns=["factor", "level", "mean", "mean_ci"])
    return Effects(table, levels, all(p <= ALPHA for p in leads))


def _level_means(values: Array, contestants: Sequence[Levels], factor: str) -> dict[str, Array]:
    """Each level's value in each block, as a mean over the settings of the other factors at which all levels ran.

    A subset or a merge may lack some combinations, and one factor would then take the credit for another.
    """
    columns: dict[frozenset[tuple[str, str]], dict[str, int]] = defaultdict(dict)
    for column, levels in enumerate(contestants):
        if levels.get(factor, ANY) != ANY:
            others = [name for name in levels if name != factor]
            # Models are compared at every level of a setting, also those that lack it.
            choices = [
                _levels_met(contestants, n) if factor == "model" and levels[n] == ANY else [levels[n]] for n in others
            ]
            for chosen in product(*choices):
                columns[frozenset(zip(others, chosen, strict=True))][levels[factor]] = column
    names = list(dict.fromkeys(level for setting in columns.values() for level in setting))
    complete = [setting for setting in columns.values() if len(setting) == len(names)]
    return {name: values[:, [setting[name] for setting in complete]].mean(axis=1) for name in names if complete}


def _levels_met(contestants: Sequence[Levels], factor: str) -> list[str]:
    return sorted({levels.get(factor, ANY) for levels in contestants} - {ANY})
