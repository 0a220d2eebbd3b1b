"""What the report on a tuned model rests on: its rivals' scores, its curves and its mistakes."""

from collections.abc import Mapping
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from sklearn.metrics import confusion_matrix

from bench.data.dataset import Rows
from bench.data.metrics import Metric
from bench.data.outputs import decide
from bench.tasks.learners.boosting import boost
from bench.tasks.learners.cross_validation import CrossValidation
from bench.tuning.rivals import FOREST, LINEAR, rival_predictions
from bench.tuning.schema import Schema
from surrogates.contract import Array

TUNED, SAVED, DEFAULT = "tuned XGBoost", "tuned, as saved", "default XGBoost"
TOTAL_GAIN = "share of the gain"
THRESHOLDS = (0.1, 0.3, 0.5, 0.7, 0.9)
SHARES = (0.1, 0.25, 0.5)
FEWEST_TO_RESAMPLE = 10
MOST_ROWS_FOR_ALL_FOLDS = 10_000  # past this, two folds give a steady learning curve
_METRICS = {
    0: {"r2": "r2", "mse": "neg_mean_squared_error", "mae": "neg_mean_absolute_error"},
    2: {"accuracy": "accuracy", "recall": "recall", "auc": "roc_auc", "average_precision": "average_precision"},
    3: {
        "accuracy": "accuracy",
        "recall": "recall_macro",
        "auc": "roc_auc_ovr",
        "average_precision": "average_precision",
    },
}


@dataclass(frozen=True)
class _Fold:
    predictions: Array
    training_score: float
    losses: Array  # (rounds, 2): training and validation
    loss_name: str


class Evidence:
    """Trains everything once, side by side. Parts are the folds in order, then the test split."""

    def __init__(self, cv: CrossValidation, settings: Mapping[str, Any], threads: Executor) -> None:
        self.cv, self.data, self.settings = cv, cv.data, dict(settings)
        self.parts = [*cv.split.folds, (cv.split.train, cv.split.test)]
        contenders = {TUNED: settings, DEFAULT: cv.settings({})}
        self.headline = TUNED  # the name of the model that `predict` will use
        self._thresholds = {name: given.get("threshold", 0.5) for name, given in contenders.items()}
        folds = [threads.submit(self._train_fold, contenders, fold) for fold in cv.folds]
        finals = {name: threads.submit(cv.train, given, cv.split.train) for name, given in contenders.items()}
        rivals = {
            n: [threads.submit(rival_predictions, n, cv.data, *part) for part in self.parts] for n in (FOREST, LINEAR)
        }
        weighted = {weight: threads.submit(self._weighted, weight) for weight in self._weights()}
        curve_folds = cv.folds if len(cv.split.train) <= MOST_ROWS_FOR_ALL_FOLDS else cv.folds[-2:]
        smaller: list[Future[Any]] = [threads.submit(self._on_share, share, f) for share in SHARES for f in curve_folds]

        self._folds = [future.result() for future in folds]
        self.boosters = {name: future.result() for name, future in finals.items()}
        self.predictions = {
            name: [*(fold[name].predictions for fold in self._folds), cv.predict(self.boosters[name], cv.split.test)]
            for name in contenders
        } | {name: [future.result() for future in futures] for name, futures in rivals.items()}
        self._by_weight = {weight: future.result() for weight, future in weighted.items()}
        whole = [
            (1.0, len(self.parts[f][0]), self._folds[f][TUNED].training_score, self._score(TUNED, f))
            for f in curve_folds
        ]
        points = [point for future in smaller if (point := future.result())] + whole
        self.learning_curve = pd.DataFrame(points, columns=["share", "rows", "training", "validation"])
        self.loss_name = self._folds[0][TUNED].loss_name

    def out_of_fold(self) -> tuple[Array, Array]:
        """The truth, and the tuned model's predictions for rows that it was not trained on."""
        return self.data.y[np.concatenate([rows for _, rows in self.parts[:-1]])], np.concatenate(
            self.predictions[TUNED][:-1]
        )

    def add_saved(self, schema: Schema) -> None:
        """For two classes, the tuned model with its calibration and its threshold."""
        self.predictions = {SAVED: [schema.calibrated(part) for part in self.predictions[TUNED]]} | self.predictions
        self.headline, self._thresholds[SAVED] = SAVED, schema.threshold

    def scores(self) -> pd.DataFrame:
        """By model and split: the mean over the folds, and the test split."""
        classes = len(self.data.classes)
        scorers = _METRICS[min(classes, 3)] | ({"log_loss": "neg_log_loss"} if classes else {})
        if self.cv.metric.scorer not in scorers.values():
            scorers = {self.cv.metric.name: self.cv.metric.scorer} | scorers
        metrics = {name: Metric(scorer, classes) for name, scorer in scorers.items()}
        rows = [
            {"model": name, "split": "folds" if part < len(self.cv.folds) else "test"}
            | {key: self._score(name, part, metric) for key, metric in metrics.items()}
            for name in self.predictions
            for part in range(len(self.parts))
        ]
        return pd.DataFrame(rows).groupby(["model", "split"], sort=False).agg(lambda v: v.mean(skipna=False))

    def on_test(self, name: str) -> float:
        return self._score(name, -1)

    def on_folds(self, name: str) -> float:
        return float(np.mean([self._score(name, fold) for fold in self.cv.folds]))

    def gain_on_test(self) -> tuple[float, float]:
        """A 95% interval for tuned minus default in the task's metric, or NaN if there is too little to resample."""
        test, rng = self.cv.split.test, np.random.default_rng(0)
        # Rows of one group, or close in time, are alike, so they are drawn together.
        units = np.arange(len(test))
        if self.data.groups is not None:
            units = np.unique(self.data.groups[test], return_inverse=True)[1]
        elif self.data.times is not None:
            units //= max(1, len(test) // 20)
        if (count := units.max() + 1) < FEWEST_TO_RESAMPLE:
            return np.nan, np.nan
        gains = []
        for _ in range(min(400, max(40, 4_000_000 // len(test)))):
            rows = np.repeat(np.arange(len(test)), np.bincount(rng.integers(count, size=count), minlength=count)[units])
            if self.data.class_counts(test[rows]).all() if self.data.classes else True:
                gains.append(self._score(self.headline, -1, rows=rows) - self._score(DEFAULT, -1, rows=rows))
        low, high = np.percentile(gains or [np.nan], [2.5, 97.5])
        return float(low), float(high)

    @cached_property
    def loss_curves(self) -> pd.DataFrame:
        frames = [
            pd.DataFrame(found.losses, columns=["training", "validation"]).assign(
                model=name, fold=number, round=np.arange(1, len(found.losses) + 1)
            )
            for number, fold in enumerate(self._folds, 1)
            for name, found in fold.items()
        ]
        return pd.concat(frames, ignore_index=True)

    @cached_property
    def importances(self) -> pd.DataFrame:
        """Each feature's share of the tuned model's total gain, then both models' `feature_importances_`.

        Those rest on the mean gain of a split, which flatters a column that is seldom used.
        """
        columns = {TOTAL_GAIN: self._shares(TUNED, "total_gain")} | {n: self._shares(n, "gain") for n in self.boosters}
        frame = pd.DataFrame(columns, pd.Index(self.data.columns, name="feature"))
        return frame.sort_values(TOTAL_GAIN, ascending=False)

    def _shares(self, model: str, kind: str) -> Array:
        """The linear booster has no gains, so its standardised weights stand for them."""
        linear = (self.settings if model == TUNED else self.cv.fixed).get("booster") == "gblinear"
        found = self.boosters[model].get_score(importance_type="weight" if linear else kind)
        sizes = np.array([np.abs(found.get(f"f{i}", 0.0)).sum() for i in range(len(self.data.columns))])
        sizes = sizes * np.nan_to_num(np.nanstd(self.data.X, axis=0)) if linear else sizes
        return sizes / (sizes.sum() or 1.0)

    def confusion(self) -> pd.DataFrame:
        """Of the saved model on the test split: truth down, prediction across, the rarest class first."""
        order = np.argsort(self.data.class_counts(), kind="stable")
        decided = decide(self.predictions[self.headline][-1], self._thresholds[self.headline])
        labels = [self.data.classes[i] for i in order]
        return pd.DataFrame(confusion_matrix(self.data.y[self.cv.split.test], decided, labels=order), labels, labels)

    def precision(self) -> float:
        """Of the saved model on the test split; NaN if it calls no row positive."""
        chosen = decide(self.predictions[self.headline][-1], self._thresholds[self.headline]) == 1
        return float(self.data.y[self.cv.split.test][chosen].mean()) if chosen.any() else np.nan

    @cached_property
    def thresholds(self) -> pd.DataFrame:
        """On the test split, the tuned settings under other weights, at thresholds on the raw probability."""
        y, rows = self.data.y[self.cv.split.test] == 1, []
        for weight, probabilities in self._by_weight.items():
            auc = Metric("roc_auc", 2)(y.astype(float), probabilities)
            for threshold in THRESHOLDS:
                chosen = decide(probabilities, threshold) == 1
                tp, fn, fp, tn = (int((a & b).sum()) for a in (y, ~y) for b in (chosen, ~chosen))
                rates = (tp + tn) / len(y), tp / (tp + fp) if tp + fp else np.nan, tp / (tp + fn), auc
                rows.append((weight, threshold, *rates, tp, fn, fp, tn))
        names = ["scale_pos_weight", "threshold", "accuracy", "precision", "recall", "auc", "tp", "fn", "fp", "tn"]
        return pd.DataFrame(rows, columns=names)

    def top_tenth(self) -> tuple[float, float]:
        """The share of positives among the top-scored tenth of the test rows, and among all of them."""
        y, scores = self.data.y[self.cv.split.test], self.predictions[TUNED][-1]
        count = max(1, round(len(y) / 10))
        cut = np.sort(scores)[-count]
        above = scores > cut  # rows tied at the cut share the places that are left
        return float(y[above].sum() + (count - above.sum()) * y[scores == cut].mean()) / count, float(y.mean())

    def _score(self, name: str, part: int, metric: Metric | None = None, rows: Any = slice(None)) -> float:
        y, predictions = self.data.y[self.parts[part][1]][rows], self.predictions[name][part][rows]
        try:
            return (metric or self.cv.metric)(y, predictions, self._thresholds.get(name, 0.5))
        except ValueError:  # a linear model's negative count, say, has no Poisson deviance
            return np.nan

    def _train_fold(self, contenders: Mapping[str, Mapping[str, Any]], fold: int) -> dict[str, _Fold]:
        return {name: self._traced(settings, fold) for name, settings in contenders.items()}

    def _traced(self, settings: Mapping[str, Any], fold: int) -> _Fold:
        training, validation = self.cv.fold_matrices(settings, fold)
        lines: list[list[str]] = []  # XGBoost answers "[0]", "a-rmse:1.2", "b-rmse:1.3"

        def measure(booster: xgboost.Booster) -> None:
            lines.append(booster.eval_set([(training, "a"), (validation, "b")]).split()[1:])

        booster = boost(settings, len(self.data.classes), training, measure)
        on_training = self.cv.score(settings, self.parts[fold][0], booster.predict(training))
        losses = np.array([[float(cell.rpartition(":")[2]) for cell in line] for line in lines])
        return _Fold(booster.predict(validation), on_training, losses, lines[0][0][2:].rpartition(":")[0])

    def _weights(self) -> list[float]:
        if not self.data.is_binary:
            return []
        ratio = self.data.imbalance
        return sorted({1.0, *(float(f"{ratio * step:.2g}") for step in (0.5, 1, 2, 3))})

    def _weighted(self, weight: float) -> Array:
        booster = self.cv.train(self.settings | {"scale_pos_weight": weight}, self.cv.split.train)
        return self.cv.predict(booster, self.cv.split.test)

    def _on_share(self, share: float, fold: int) -> tuple[float, int, float, float] | None:
        fit, validate = self.parts[fold]
        rows: Rows = np.random.default_rng(fold).permutation(fit)[: round(share * len(fit))]
        if len(rows) < 5 or (self.data.classes and not self.data.class_counts(rows).all()):
            return None
        booster = self.cv.train(self.settings, rows)
        training, validation = (self.cv.score(self.settings, r, self.cv.predict(booster, r)) for r in (rows, validate))
        return share, len(rows), training, validation
