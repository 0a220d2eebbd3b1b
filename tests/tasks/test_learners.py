"""Learners other than XGBoost: the five that come with a space, and users' own estimators."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_wine
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import bench
from bench.study.members import identity
from bench.tasks.families.members import LEARNER_SUMMARIES
from bench.tasks.learners.recipes import RECIPES

ALPHA = {"alpha": (0.1, 10.0)}
WINE = load_wine(return_X_y=True)


def build(data, learner, target="price", **options):
    return bench.build_task({"data": data, "target": target, "learner": learner, **options})


def sampled(task, count):
    return [task.encoding.decode(vector) for vector in task.encoding.sample(np.random.default_rng(0), count)]


@pytest.fixture
def holed(houses):
    houses.loc[::9, "floor area"] = houses.loc[::11, "city"] = np.nan
    return houses


def test_every_recipe_is_listed():
    assert list(RECIPES) == list(LEARNER_SUMMARIES)


@pytest.mark.parametrize("learner", RECIPES)
def test_a_bundled_task_s_anchors_frame_its_scores(learner):
    task = bench.build_task(f"{learner}/diabetes")
    scores, (best, median) = [task.objective(config) for config in sampled(task, 8)], task.anchors
    assert min(scores) < median < max(scores) <= best
    assert (task.family, task.dataset) == ("learners", "diabetes")


@pytest.mark.parametrize("learner", RECIPES)
@pytest.mark.parametrize("target", ["price", "size", "band"])
def test_each_learner_learns_from_text_and_gaps_and_repeats(holed, learner, target):
    labels = {
        "size": np.where(holed["price"] > 1200, "large", "small"),
        "band": pd.qcut(holed["price"], 3, list("abc")),
    }
    data = holed if target == "price" else holed.assign(**{target: labels[target]}).drop(columns="price")
    metric, guessing = {"price": ("r2", 0.0), "size": ("roc_auc", 0.5), "band": ("accuracy", 1 / 3)}[target]
    fixed = {"forest": {"n_estimators": 10}, "mlp": {"max_iter": 30}}.get(learner)
    task = build(data, learner, target, folds=2, metric=metric, fixed=fixed)
    config = dict(task.space.get_default_configuration()) | ({"learning_rate_init": 0.01} if learner == "mlp" else {})
    score = task.objective(config)
    assert score == task.objective(config)
    assert score > guessing + 0.2
    assert np.isfinite(task.test(config))


def test_learners_share_xgboost_s_folds_and_dataset_but_not_its_name(houses):
    houses.to_csv("houses.csv", index=False)
    boosted, other = build("houses.csv", "xgboost"), build("houses.csv", "knn")
    assert identity(boosted) == identity(bench.build_task({"data": "houses.csv", "target": "price"}))
    assert np.array_equal(boosted.objective.split.folds[0][1], other.objective.split.folds[0][1])
    assert (other.name, other.dataset, other.metric) == ("houses-knn", boosted.dataset or boosted.name, boosted.metric)


def test_scales_and_medians_come_from_the_training_rows_alone(holed):
    task = build(holed.drop(columns=["id", "city"]), "knn")
    reference = make_pipeline(SimpleImputer(strategy="median"), StandardScaler(), KNeighborsRegressor(7))
    theirs = cross_val_score(reference, holed[["floor area", "rooms"]], holed["price"], cv=task.objective.split.folds)
    assert task.objective({"n_neighbors": 7}) == pytest.approx(theirs.mean())


@pytest.mark.parametrize("text", ["object", "category"])
def test_a_pipeline_scores_as_in_scikit_learn(holed, text):
    frame = holed.drop(columns="id").astype({"city": text})
    columns = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_include=text)),
        (SimpleImputer(), ["floor area"]),
        (StandardScaler(), make_column_selector(dtype_include="int64")),
    )
    pipeline = make_pipeline(columns, Ridge())
    task = build(frame, pipeline, space={"ridge__alpha": (0.1, 10.0)})
    ours = task.objective({"ridge__alpha": 3.0})
    assert pipeline[-1].alpha == 1.0
    X, y, split = frame.drop(columns="price"), frame["price"], task.objective.split
    pipeline.set_params(ridge__alpha=3.0)
    assert ours == pytest.approx(cross_val_score(pipeline, X, y, cv=split.folds).mean())
    on_test = cross_val_score(pipeline, X, y, cv=[(split.train, split.test)])
    assert task.test({"ridge__alpha": 3.0}) == pytest.approx(on_test[0])


def test_an_estimator_without_probabilities_is_scored_by_accuracy():
    task = build(WINE[0], SVC(), WINE[1], space={"C": (0.1, 100.0)})
    theirs = cross_val_score(SVC(C=50), *WINE, cv=task.objective.split.folds)
    assert (task.metric, task.objective({"C": 50.0})) == ("accuracy", pytest.approx(theirs.mean()))
    with pytest.raises(bench.InputError, match="needs probabilities"):
        build(WINE[0], SVC(), WINE[1], space={"C": (0.1, 100.0)}, metric="log_loss")


def test_an_unseeded_estimator_repeats_and_its_settings_are_in_the_identity(houses):
    first, same, other = (build(houses, ExtraTreesRegressor(n), space={"max_depth": (1, 5)}) for n in (3, 3, 4))
    assert first.objective({"max_depth": 3}) == same.objective({"max_depth": 3})
    assert identity(first) == identity(same) != identity(other)


def test_a_fixed_setting_leaves_the_space(houses):
    task = build(houses, "forest", fixed={"bootstrap": False, "n_estimators": 3})
    assert "bootstrap" not in task.space
    assert np.isfinite(task.objective(sampled(task, 1)[0]))


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        ("svn", {}, "Did you mean 'svm'"),
        ("knn", {"fixed": {"n_neighbours": 3}}, "Did you mean 'n_neighbors'"),
        (Ridge(), {}, "needs a space"),
        (make_pipeline(Ridge()), {"space": ALPHA}, "Did you mean 'ridge__alpha'"),
        (Ridge(), {"space": ALPHA, "fixed": {"alpha": 1.0}}, "both fixed and in the space"),
        (SVC(), {"space": {"C": (0.1, 10.0)}}, "no regressor"),
        (42, {"space": ALPHA}, "scikit-learn estimator"),
    ],
)
def test_a_wrong_learner_is_refused_before_any_work(houses, learner, options, message):
    with pytest.raises(bench.InputError, match=message):
        build(houses, learner, **options)


@pytest.mark.slow
def test_a_pipeline_in_a_file_runs_on_workers(houses, write, surrobench):
    houses.to_csv("houses.csv", index=False)
    write("space.pcs", "ridge__alpha real [0.1, 10] [1] log")
    source = """
        from sklearn.linear_model import Ridge
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import FunctionTransformer

        model = make_pipeline(FunctionTransformer(lambda rows: rows[["floor area"]]), Ridge())
    """
    task = "--data", "houses.csv", "--target", "price", "--learner", write("mine.py", source) + ":model"
    grid = "--surrogate", "random-search", "--seeds", 2, "--trials", 3, "--jobs", 2
    surrobench("run", *task, "--space", "space.pcs", *grid, "--out", "study", "--no-report")
    assert (bench.load("study").trials["loss"] < -0.7).all()
