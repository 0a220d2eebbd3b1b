"""The plain models that tuned XGBoost is set beside."""

from typing import Any

from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench.data.dataset import Dataset, Rows
from surrogates.contract import Array

FOREST, LINEAR = "random forest", "linear model"
# Past this, scikit-learn's default forest would take longer than the whole search.
MOST_ROWS_FOR_A_TREE = 5_000


def rival_predictions(name: str, data: Dataset, fit: Rows, score: Rows) -> Array:
    if name == LINEAR:
        model: Any = LogisticRegression(max_iter=300) if data.classes else LinearRegression()
    else:
        model = (RandomForestClassifier if data.classes else RandomForestRegressor)(random_state=0)
        if len(fit) > MOST_ROWS_FOR_A_TREE:
            model.set_params(max_samples=MOST_ROWS_FOR_A_TREE, max_features="sqrt" if data.classes else 1 / 3)
    encoder = OneHotEncoder(handle_unknown="ignore", max_categories=30, sparse_output=False)
    prepare = make_column_transformer(
        (encoder, [kind == "c" for kind in data.feature_types]),
        remainder=make_pipeline(SimpleImputer(strategy="median", keep_empty_features=True), StandardScaler()),
    )
    pipeline = make_pipeline(prepare, model).fit(data.X[fit].astype(float), data.y[fit])
    if not data.classes:
        return pipeline.predict(data.X[score].astype(float))
    probabilities = pipeline.predict_proba(data.X[score].astype(float))
    return probabilities[:, 1] if data.is_binary else probabilities
