"""From the evidence on the best trials to the saved model and its report."""

from typing import Any

from bench.api.results import Results
from bench.data.metrics import Metric
from bench.tuning.decision import best_threshold, fit_calibration
from bench.tuning.evidence import Evidence
from bench.tuning.model import as_model
from bench.tuning.own_unit import in_own_unit, offset_left_over
from bench.tuning.schema import Schema, types_of
from bench.tuning.tuned import Tuned
from bench.tuning.tuning_report import metric_label


def finish(
    evidence: Evidence, results: Results, rule: Metric | float, *, is_asked: bool, digest: str, missing: Any
) -> Tuned:
    """`rule` is the threshold or the metric that chooses it, and `is_asked` whether the user gave it."""
    data, settings = evidence.data, evidence.settings
    rescaling = evidence.cv.rescaling(settings)
    best, *others = (member.for_xgboost for member in evidence.refits.members)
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
        settings=best,
        averaged_with=others,
        rescaling=rescaling,
        offset=offset_left_over(rescaling, float(data.y.std())),
        trials=len(results.trials),
    )
    why_threshold = _settle_decision(evidence, schema, rule, is_asked) if data.is_binary else ""
    model = as_model(schema, in_own_unit(evidence.refits.booster, rescaling, schema.offset))
    model.save(results.folder)
    return Tuned(model, results, evidence, why_threshold)


def _settle_decision(evidence: Evidence, schema: Schema, rule: Metric | float, is_asked: bool) -> str:
    """Writes the calibration and the threshold into the schema, and returns the reason for the threshold."""
    rows, probabilities = evidence.out_of_fold()
    y, weights = evidence.data.y[rows], evidence.data.weights_of(rows)
    if evidence.settings.get("scale_pos_weight", 1) != 1:
        schema.calibration = fit_calibration(y, probabilities, weights)
    if "threshold" in evidence.cv.fixed:
        rule, is_asked = float(schema.calibrated(evidence.settings["threshold"])), True
    if isinstance(rule, Metric):
        schema.threshold = best_threshold(y, schema.calibrated(probabilities), rule, weights)
        why = f"which gave the best {metric_label(rule.name)} on the folds"
    else:
        schema.threshold, why = rule, "as you asked" if is_asked else "since the positive class is not rare"
    evidence.add_saved(schema)
    return why
