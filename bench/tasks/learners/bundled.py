"""The tasks that tune an SVM, a forest, an MLP, nearest neighbours or an elastic net on a bundled dataset."""

from bench.data import examples
from bench.data.metrics import choose_metric
from bench.data.splits import make_split
from bench.tasks.families.anchors import shipped
from bench.tasks.families.members import BUNDLED_DATASETS
from bench.tasks.learners.estimators import RECIPES
from bench.tasks.learners.scikit_learn import EstimatorValidation
from bench.tasks.task import Task
from surrogates.errors import unknown

# Short trainings keep an evaluation to a fraction of a second.
_FIXED = {"forest": {"n_estimators": 16}, "mlp": {"max_iter": 15}}


def build(learner: str, dataset: str) -> Task:
    if dataset not in BUNDLED_DATASETS:
        raise unknown(
            f"dataset for {learner}", dataset, BUNDLED_DATASETS, f"For yours, use --data and --learner {learner}."
        )
    data = getattr(examples, dataset.replace("-", "_"))()
    split, metric, name = make_split(data, folds=3), choose_metric(data, None), f"{learner}/{dataset}"
    objective = EstimatorValidation(data, split, metric, learner, _FIXED.get(learner, {}))
    space = RECIPES[learner].space(bool(data.classes), min(len(rows) for rows, _ in split.folds))
    return Task(
        name,
        objective,
        space,
        maximize=metric.maximize,
        metric=metric.name,
        test=objective.test,
        anchors=shipped().get(name),
        dataset=dataset,
        family="learners",
    )
