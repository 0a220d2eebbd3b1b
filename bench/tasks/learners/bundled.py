"""The tasks that tune an SVM, a forest, an MLP, nearest neighbours or an elastic net on a bundled dataset."""

from bench.data import examples
from bench.tasks.families.anchors import shipped
from bench.tasks.families.members import BUNDLED_DATASETS
from bench.tasks.learners.estimator_task import estimator_task
from bench.tasks.learners.recipes import RECIPES
from bench.tasks.task import Task
from surrogates.errors import unknown

# Short trainings keep an evaluation to a fraction of a second.
_FIXED = {"forest": {"n_estimators": 16}, "mlp": {"max_iter": 15}}
_SCIKIT_LEARN = "Pedregosa and others (2011). Scikit-learn: machine learning in Python. JMLR 12."
_SOURCES = {
    "breast-cancer": " Data: Wolberg, Mangasarian, Street and Street, Breast Cancer Wisconsin (Diagnostic), UCI.",
    "diabetes": " Data: Efron, Hastie, Johnstone and Tibshirani (2004). Least angle regression. Ann. Statist. 32.",
    "friedman": " Data: Friedman (1991). Multivariate adaptive regression splines. Ann. Statist. 19.",
    "wine": " Data: Forina and others, Wine, UCI.",
}


def build(learner: str, dataset: str) -> Task:
    if dataset not in BUNDLED_DATASETS:
        advice = f"For your own, use --data and --learner {learner}."
        raise unknown(f"dataset for {learner}", dataset, BUNDLED_DATASETS, advice)
    data = getattr(examples, dataset.replace("-", "_"))()
    task = estimator_task(f"{learner}/{dataset}", data, RECIPES[learner], folds=3, fixed=_FIXED.get(learner))
    task.anchors, task.dataset, task.family = shipped().get(task.name), dataset, "learners"
    task.credit = _SCIKIT_LEARN + _SOURCES.get(dataset, "")
    return task
