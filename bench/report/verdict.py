"""A study's result in plain words."""

import math

from bench.analysis.comparison import MEASURES, Comparison
from bench.analysis.curves import Curves
from bench.analysis.findings import Findings
from bench.analysis.statistics import ALPHA, fewest_pairs
from bench.report.model import Text
from bench.report.numbers import counted, listed, plain, with_intervals


def verdict(findings: Findings, measure: str) -> list[Text]:
    records, curves = findings.records, findings.curves
    if not curves.tasks:
        return [Text("No seed has been run by every surrogate yet, so there is nothing to rank.", lead=True)]
    if records.runs["best_loss"].isna().all():
        return [Text("No trial succeeded, so there is nothing to rank.", lead=True)]
    comparison, what = findings.comparison(measure), MEASURES[measure]
    best, value = comparison.means.index[0], plain(comparison.means.iloc[0])
    if len(curves.surrogates) == 1:
        return [
            Text(f"{best} is the only surrogate, so there is nothing to compare. Its {what} is {value}.", lead=True)
        ]
    if not (comparison.pairs["wins"] + comparison.pairs["losses"]).any():
        return [Text(f"It is a tie: on every seed, all surrogates have the same {what}.", lead=True)]
    rivals = comparison.pairs[comparison.pairs["better"] == best]
    beaten, close = rivals[rivals["p"] <= ALPHA], rivals[rivals["p"] > ALPHA]
    where = "this task" if len(curves.tasks) == 1 else f"these {len(curves.tasks)} tasks"
    if close.empty:
        lead = (
            f"{best} is the best on {where}: its {what} is {value}, and every other surrogate's is higher beyond noise."
        )
    else:
        lead = (
            f"{best} leads on {where}, where its {what} is {value}, but is within noise of "
            f"{listed(list(close['worse']))}."
        )
    if crashes := ((records.runs["surrogate"] == best) & (records.runs["status"] == "failed")).sum():
        lead = f"No winner: {best} has the lowest {what}, but it failed in {counted(crashes, 'run')}. Mend it first."
    gaps = with_intervals(rivals["difference"], rivals["difference_ci"])
    amounts = [f"{name} by {gap}" for name, gap in zip(rivals["worse"], gaps, strict=True)]
    sentences = [f"It is ahead of {listed(amounts)}."]
    if (close["difference"] > close["difference_ci"]).any():
        sentences.append("An interval may exclude 0 and still be noise: the verdict allows for the number of pairs.")
    if len(beaten) and len(close):
        sentences.append(f"The lead over {listed(list(beaten['worse']))} is beyond noise.")
    if len(close):
        sentences.append(
            _what_would_decide(close.iloc[-1]["worse"], close.iloc[-1]["seeds_needed"], comparison, curves)
        )
    other = next(name for name in MEASURES if name != measure)
    second = findings.comparison(other)
    leader = second.means.index[0]
    clear = [name for name in second.means.index[1:] if second.differ(leader, name)]
    standing = f"ahead of {listed(clear)} beyond noise" if clear else "within noise of the rest"
    sentences.append(
        f"By {MEASURES[other]}, {leader} comes first {'too' if leader == best else 'instead'}, {standing}."
    )
    return [Text(lead, lead=True), Text(" ".join(sentences)), Text(_about_new_tasks(best, comparison))]


def _what_would_decide(rival: str, seeds: float, comparison: Comparison, curves: Curves) -> str:
    if math.isnan(seeds) and len(curves.task_of) < 2 * len(curves.tasks):
        least = max(2, math.ceil(fewest_pairs(len(comparison.pairs)) / len(curves.tasks)))
        return f"One seed cannot show the noise: run at least {least}."
    if not seeds <= 10_000:
        return f"The gap to {rival} is too small for any practical number of seeds to decide."
    return f"If the gap to {rival} is real, about {seeds:,.0f} seeds would show it."


def _about_new_tasks(best: str, comparison: Comparison) -> str:
    needed = fewest_pairs(len(comparison.pairs))
    if comparison.datasets < needed:
        return f"A claim about new tasks would need {needed} datasets, and this study has {comparison.datasets}."
    rivals = comparison.pairs[(comparison.pairs["better"] == best) & comparison.pairs["holds_on_new_tasks"]]
    if rivals.empty:
        return f"For new tasks like these, the {comparison.datasets} datasets do not show that {best} beats any other."
    return (
        f"On new tasks like these, expect {best} to beat {listed(list(rivals['worse']))} ({comparison.datasets} "
        "datasets)."
    )
