"""`bench.tune`: search, refit, save and explain."""

import logging
import math
import warnings
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from bench.api.arguments import one_task, out_folder
from bench.api.commands import command_line
from bench.api.results import Results, load
from bench.core import SearchFailed
from bench.data.metrics import Metric
from bench.execution.options import Execution, ProgressReport
from bench.search.streams import checked_seed
from bench.store.database import FILE as STORE
from bench.study.limits import MOST_TRIALS
from bench.study.options import build_contestant
from bench.study.plan import Plan
from bench.study.runner import run_plan
from bench.tuning.decision import best_threshold, fit_calibration, threshold_rule
from bench.tuning.evidence import TUNED, Evidence
from bench.tuning.model import FILE, as_model, load_model
from bench.tuning.schema import Schema, digest_of, types_of
from bench.tuning.search import TuningTask
from bench.tuning.threads import thread_pool
from bench.tuning.tuned import Tuned
from surrogates.errors import InputError

log = logging.getLogger("surrobench")

DEFAULT_TRIALS = 50
# The refit and the report cost about this many of the best trial, and may add this share to `seconds`.
REPORT_IN_TRIALS, REPORT_ALLOWANCE = 5.0, 0.05


def tune(
    task: Any = None,
    *,
    trials: int | None = None,
    seconds: float | None = None,
    surrogate: Any = "xgboost",
    seed: int = 0,
    threshold: str | float | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    timeout: float | None = None,
    retry: bool = False,
    new_versions: str | None = None,
    changed: str | None = None,
    progress: ProgressReport | None = None,
    **options: Any,
) -> Tuned:
    """Tunes XGBoost on a task, or on `data` and `target`, and saves the model and a report in `out`.

    The search ends after `trials` or `seconds`, whichever comes first, and the same call resumes it.
    For two classes, `threshold` is a probability, or the metric that chooses one on the folds.
    """
    if seconds is not None and not (isinstance(seconds, int | float) and 0 < seconds < math.inf):
        raise InputError(f"seconds must be a number above 0, not {seconds!r}.")
    given = {"task": task, **options, "trials": trials, "seconds": seconds, "surrogate": surrogate, "seed": seed}
    recipe = {"command": command_line("tune", given | {"threshold": threshold})}
    with thread_pool(jobs) as threads:
        # A timeout moves evaluations into a child process, where the folds then run one by one.
        tuning = TuningTask.of(one_task(task, options), None if timeout else threads)
        data = tuning.objective.data
        rule = threshold_rule(data, threshold, tuning.objective.metric)
        digest = digest_of(data)
        folder = out_folder(out, f"tune-{tuning.name}")
        contestant = build_contestant(surrogate)
        contestant = replace(contestant, options={"start": tuning.starts, **contestant.options})
        if hasattr(contestant.target, "needs_worker"):
            tuning.threads = None
        budget = trials if trials is not None else MOST_TRIALS if seconds else DEFAULT_TRIALS
        seeds = [checked_seed(seed)]
        plan = Plan(tuning.name, [tuning], [contestant], seeds, budget, seconds, "tuning", recipe)
        how = Execution(
            jobs=1, timeout=timeout, retry=retry, new_versions=new_versions, changed=changed, progress=progress
        )
        results = _search(plan, folder, how, digest)
        tuned = _finish(tuning, results, rule, digest, options.get("missing"), threads)
    tuned.report()
    return tuned


def _search(plan: Plan, folder: Path, how: Execution, digest: str) -> Results:
    earlier = len(load(folder).trials) if (folder / FILE).exists() and (folder / STORE).exists() else 0

    def run(seconds: float | None) -> Results:
        timed = replace(how, progress=_on_one_clock(how.progress, seconds, plan))
        run_plan(replace(plan, seconds=seconds), folder, timed, partial(_protect_other_model, folder, digest))
        return _checked(load(folder))

    seconds = plan.seconds
    if seconds:
        # Half-way, the best trial's cost says how much time the refit and the report will need.
        trials, how = run(seconds / 2).records.trials, replace(how, retry=False)
        reserve = REPORT_IN_TRIALS * trials["evaluate_seconds"][trials["loss"].idxmin()] - REPORT_ALLOWANCE * seconds
        seconds -= min(max(reserve, 0), seconds / 2)
    results = run(seconds)
    if len(results.trials) < earlier:
        log.warning(
            f"The saved model is now the best of {len(results.trials):,} trials, and was the best of {earlier:,}. "
            "Those are still stored: the earlier command brings it back."
        )
    return results


def _on_one_clock(progress: ProgressReport | None, until: float | None, plan: Plan) -> ProgressReport | None:
    """Each part of a timed search counts only its own seconds, and the user wants them out of the whole."""
    if progress is None or until is None or not plan.is_timed:
        return progress
    return lambda done, total: progress(max(round(until) - total + done, 0), round(plan.seconds or 0))


def _checked(results: Results) -> Results:
    if results.problems:
        raise SearchFailed("\n".join(results.problems), results.trials)
    return results


def _protect_other_model(folder: Path, digest: str) -> None:
    if (folder / FILE).exists() and load_model(folder).schema.data != digest:
        raise InputError(f"{folder / FILE} was trained on other data, and is left as it is. Choose another --out.")


def _finish(
    task: TuningTask, results: Results, rule: Metric | float, digest: str, missing: Any, threads: Executor
) -> Tuned:
    data = task.objective.data
    settings = task.objective.settings(results.trajectory["details"].iloc[-1])
    # The rivals run with scikit-learn's defaults, and its advice on them is not the user's to act on.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        evidence = Evidence(task.objective, settings, threads)
    schema = Schema(
        data=digest,
        target=data.target,
        columns=list(data.columns),
        categories={name: list(values) for name, values in data.categories.items()},
        types=types_of(data),
        identifiers=list(data.identifiers),
        layout=list(data.layout),
        missing=[missing] if isinstance(missing, str) else missing,
        searched_threshold=settings.get("threshold"),
        classes=list(data.classes),
        settings={name: value for name, value in settings.items() if name != "threshold"},
    )
    if data.is_binary:
        y, probabilities = evidence.out_of_fold()
        if settings.get("scale_pos_weight", 1) != 1:
            schema.calibration = fit_calibration(y, probabilities)
        if "threshold" in task.objective.fixed:
            rule = float(schema.calibrated(settings["threshold"]))
        schema.threshold = (
            rule if isinstance(rule, float) else best_threshold(y, schema.calibrated(probabilities), rule)
        )
        evidence.add_saved(schema)
    model = as_model(schema, evidence.boosters[TUNED])
    model.save(results.folder)
    return Tuned(model, results, evidence, rule)
