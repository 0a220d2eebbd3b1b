"""What a reader must know before trusting a study's numbers."""

from bench.analysis.comparison import MEASURES, separates
from bench.analysis.findings import Findings
from bench.report.model import Text
from bench.report.numbers import counted, listed


def caveats(findings: Findings) -> list[Text]:
    records, curves = findings.records, findings.curves
    runs, notes = records.runs, []
    if unfinished := int((runs["status"] == "unfinished").sum()):
        notes.append(
            f"The study is unfinished: {unfinished:,} of {len(runs):,} runs have not ended. All numbers use only the "
            f"{curves.run_ids.size:,} runs on seeds that every surrogate has finished."
        )
    if failed := runs.loc[runs["status"] == "failed", "surrogate"].value_counts().to_dict():
        which = listed([f"{name} in {counted(count, 'run')}" for name, count in failed.items()])
        notes.append(f"A surrogate failed: {which}. Such a run keeps the best result that it had reached.")
    if exhausted := int((runs["status"] == "exhausted").sum()):
        notes.append(f"{counted(exhausted, 'run')} exhausted the space; the last result carries forward.")
    if len(curves.surrogates) > 1 and len(curves.task_of) > len(curves.tasks) > 1:
        measures = [curves.measure(name) for name in MEASURES]
        if idle := [t for t in curves.tasks if not any(separates(values[curves.blocks_of(t)]) for values in measures)]:
            notes.append(f"Taken alone, these tasks separate no surrogates: {', '.join(idle)}.")
    solved = set(runs.loc[runs["best_loss"].notna(), "task"])
    if flat := [
        t for t, (best, median) in zip(curves.tasks, curves.anchors, strict=True) if best == median and t in solved
    ]:
        notes.append(
            f"On {listed(flat)}, the median configuration has the best score already, so regret shows a tie. "
            "Read the scores there instead."
        )
    own_loops = [about["own_loop"] for about in records.surrogates.values()]
    if any(own_loops) and not all(own_loops):
        controlled = any(about["reference"] == "no-model" for about in records.surrogates.values())
        notes.append(
            "Models share the harness's loop, which starts at the centre and looks near the best trials. That alone "
            "gains on other optimisers: "
            + ("no-model shows how much." if controlled else "add --surrogate no-model to see how much.")
        )
    if untested := int((runs["test_error"].fillna("") != "").sum()):
        notes.append(f"Scoring on the test split failed in {counted(untested, 'run')}. --retry tries again.")
    if derived := [task for task in curves.tasks if not records.tasks[task]["anchors"]]:
        notes.append(
            f"Regret on {listed(derived)} is anchored on this study's own trials, and moves if runs are added."
        )
    if supplied := [name for name, about in records.surrogates.items() if about["spread"].startswith("supplied")]:
        notes.append(f"The harness supplied the spread of {listed(supplied)}, from the distance to the nearest trial.")
    if diverged := runs.loc[runs["note"] != "", "surrogate"].unique().tolist():
        notes.append(f"On resuming, {listed(diverged)} did not repeat the stored proposals. The stored trials stand.")
    made = runs[runs["trials"] > 0]
    if (made["libraries"] != made["accepted_libraries"]).any():
        notes.append("Some runs were made with other library versions, and kept on request.")
    if len(records.others):
        kept = records.others.groupby("task", sort=False)["runs"].sum()
        notes.append(
            f"The folder also keeps {counted(kept.sum(), 'other run')}, not shown, on {listed(list(kept.index))}."
        )
    return [Text(note) for note in notes]
