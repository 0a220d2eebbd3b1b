"""The result of `bench.tune`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bench.api.results import Results
from bench.report.model import Document
from bench.report.printable import Printable
from bench.report.writing import write_document
from bench.tuning.evidence import Evidence
from bench.tuning.model import TunedClassifier, TunedRegressor
from bench.tuning.tuning_report import TuningReport

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Tuned(Printable):
    """`scores` on the test split are those of the tuned settings without its rows. `model` has learnt from all rows."""

    def __init__(
        self, model: TunedRegressor | TunedClassifier, results: Results, evidence: Evidence, why_threshold: str
    ) -> None:
        self.model = model
        self.folder = results.folder
        self.trials, self.trajectory = results.trials, results.trajectory
        self.best_score = float(self.trajectory["score"].iloc[-1])  # the best trial's, on the folds
        self.params: dict[str, Any] = model.schema.settings  # the best trial's, for XGBRegressor or XGBClassifier
        self.members = model.schema.members  # the same for each trial in the model's average, the best one first
        self.threshold = model.schema.threshold if evidence.data.is_binary else None
        self.scores = evidence.scores()
        self.importances, self.thresholds = evidence.importances, evidence.thresholds
        self.learning_curve, self.loss_curves = evidence.learning_curve, evidence.loss_curves
        self.confusion: pd.DataFrame | None = evidence.confusion() if evidence.data.classes else None
        self._report = TuningReport(evidence, model.schema, self.scores, results, why_threshold)
        self._written: dict[str, Path] = {}

    def summary(self) -> Document:
        return self._report.summary()

    def figures(self) -> dict[str, "Figure"]:
        return {plot.name: plot.draw() for plot in self._report.document().plots}

    def report(self, format: str = "html") -> Path:
        """Writes "html", "md", "latex" or "csv" into the folder, and returns the file."""
        if format not in self._written or not self._written[format].exists():
            self._written[format] = write_document(
                self._report.document(), self.folder, format, self.scores.reset_index(), owner="tuning"
            )
        return self._written[format]
