"""Is it the model, or what is round it? What each contestant is made of, and what else may explain a lead."""

import shlex
from typing import Any

import pandas as pd

from bench.analysis.comparison import MEASURES
from bench.analysis.effects import Effects
from bench.analysis.findings import Findings
from bench.analysis.statistics import ALPHA
from bench.analysis.tuned_on import tuned_surrogates, tuned_tasks
from bench.report.model import Block, Code, Table, Text
from bench.report.numbers import BLANK, gaps_with_intervals, listed, p_value, some, with_intervals
from bench.store.reading import Records

PARTS = ("model", "design", "transform", "prior", "spread", "candidates", "acquisition")


def _parts(about: dict[str, Any]) -> dict[str, str]:
    """A study of format 1 recorded only the spread, and the options that were changed."""
    if "parts" in about:
        return about["parts"]
    recorded = {} if about["own_loop"] else {"spread": about["spread"]} | about["options"]
    return {"model": about["reference"] or about["name"]} | {part: str(value) for part, value in recorded.items()}


def parts_table(records: Records) -> Table:
    rows = []
    for name, about in records.surrogates.items():
        parts, otherwise = _parts(about), "its own" if about["own_loop"] else BLANK
        rows.append((name, *(parts.get(part, otherwise) for part in PARTS)))
    caption = "What each contestant is made of"
    if any(BLANK in row[1:] for row in rows):
        caption += f" ({BLANK}: not recorded by the release that ran it)"
    header = ("surrogate", *PARTS)
    return Table("parts", caption, header, rows, pd.DataFrame(rows, columns=header), labels=len(header))


def parts_in_words(records: Records) -> list[Text]:
    """The same for a terminal, which is too narrow for the table: what the models share, then how each differs."""
    models = {
        n: about["parts"] for n, about in records.surrogates.items() if "parts" in about and not about["own_loop"]
    }
    if not models:
        return []
    first = next(iter(models.values()))
    shared = [p for p in PARTS[1:] if p in first and all(parts.get(p) == first[p] for parts in models.values())]

    def described(parts: dict[str, str], chosen: list[str]) -> str:
        return "; ".join(f"{part}: {parts[part]}" for part in chosen)

    sentences = [f"{'Every' if len(models) > 1 else 'The'} model has {described(first, shared)}."] if shared else []
    groups: dict[str, list[str]] = {}
    for name, parts in models.items():
        unstated = [
            p for p in PARTS[1:] if p in parts and p not in (*shared, *records.surrogates[name].get("varied", ()))
        ]
        if unstated:
            groups.setdefault(described(parts, unstated), []).append(name)
    sentences += [f"{listed(names)} {'has' if len(names) == 1 else 'have'} {own}." for own, names in groups.items()]
    return [Text(" ".join(sentences))] if sentences else []


def beyond_the_model(findings: Findings, best: str, rivals: list[str]) -> list[Block]:
    """Where the leader differs from its rivals in more than the model, and how to take that away."""
    about = findings.records.surrogates
    rivals = [name for name in rivals if "random-search" not in (about[name]["reference"], about[best]["reference"])]
    ours = _parts(about[best])
    groups: dict[tuple[str, ...], list[str]] = {}
    unplanned = False
    for name in rivals:
        theirs = _parts(about[name])
        if about[name]["own_loop"] or about[best]["own_loop"]:
            groups.setdefault(("whole loop",), []).append(name)
        elif ours["model"] != theirs["model"]:
            differing = tuple(part for part in PARTS[1:] if ours.get(part) != theirs.get(part))
            # Options that the user set apart, by --vary or on two copies of one model, are meant to differ.
            same_model = about[name]["reference"] and about[name]["reference"] == about[best]["reference"]
            unplanned |= bool(differing) and not same_model and about[name].get("varied") == about[best].get("varied")
            if differing:
                groups.setdefault(differing, []).append(name)
    if not groups:
        return []
    clauses = [f"in its {listed(parts)} from {some(names, 4)}" for parts, names in groups.items()]
    text = f"{best} differs from its rivals in more than the model: {'; '.join(clauses)}. A gap may be due to that."
    if not unplanned:
        return [Text(text)]
    if not (command := findings.records.command["recipe"].get("command")):
        return [Text(f'{text} For a like-for-like study, run it with loop="plain" or loop="full".')]
    if "--loop plain" in command:
        return [Text(text)]
    advice = "This runs the models like for like, with the textbook loop; --loop full gives them all of our aids:"
    return [Text(f"{text} {advice}"), Code(_with_plain_loop(command))]


def _with_plain_loop(command: str) -> str:
    words, kept = iter(shlex.split(command)), []
    for word in words:
        pair = [word, next(words, "")] if word in ("--loop", "--vary") else [word]
        if word != "--loop" and not (word == "--vary" and pair[1].startswith("loop=")):
            kept += pair
    return shlex.join([*kept, "--loop", "plain"])


def tuned_on_these_tasks(findings: Findings) -> str:
    records = findings.records
    models, used = tuned_surrogates(records), [task for task in tuned_tasks(records) if task in findings.curves.tasks]
    if not models or not used:
        return ""
    which = "all of this study's tasks" if len(used) == len(findings.curves.tasks) > 1 else some(used)
    return (
        f"The built-in models were tuned on {which}, or on tasks with the same data. "
        "They may do better there than on a new task."
    )


def effects_blocks(found: Effects | None, measure: str) -> list[Block]:
    if found is None:
        return []
    factors, levels = found.factors, found.levels
    sizes = gaps_with_intervals(factors["effect"], factors["effect_ci"])
    rows = [
        (f.factor, f.best, f.worst, size, p_value(f.p)) for f, size in zip(factors.itertuples(), sizes, strict=True)
    ]
    caption = (
        f"Each factor's effect on the {MEASURES[measure]}: the gap between its best and its worst level, as a mean "
        "over the other factors. The 95% intervals hold all at once."
    )
    table = Table("effects", caption, ("factor", "best", "worst", "effect", "p"), rows, factors, labels=3)
    means = with_intervals(levels["mean"], levels["mean_ci"])
    rows_of_levels = list(zip(levels["factor"], levels["level"], means, strict=True))
    caption = f"The mean {MEASURES[measure]} at each level, with its 95% interval"
    by_level = Table("levels", caption, ("factor", "level", "mean"), rows_of_levels, levels, labels=2, folded=True)
    return [Text(_what_matters_most(found, sizes[0])), table, by_level]


def _what_matters_most(found: Effects, size: str) -> str:
    first, *others = found.factors.itertuples()
    effect = f"{first.best} is ahead of {first.worst} by {size}"
    if (found.factors["p"] > ALPHA).all():
        return f"No factor matters beyond noise. The {first.factor} seems to matter most: {effect}."
    if not others:
        return f"The {first.factor} matters beyond noise: {effect}."
    names = listed([f"the {other.factor}" for other in others])
    sure = "exceeds" if found.first_stands_out else "is not shown to exceed"
    return f"The {first.factor} matters most: {effect}. Allowing for noise, its effect {sure} that of {names}."
