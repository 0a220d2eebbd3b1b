"""The built-in datasets. All are bundled or generated, so they work offline.

Generators use RandomState, whose streams numpy keeps the same in every version.
"""

from importlib.resources import files
from typing import Any

import numpy as np
from sklearn import datasets

from bench.data.dataset import Dataset


def _dataset(X: Any, y: Any, columns: Any = None, **details: Any) -> Dataset:
    names = [f"x{column}" for column in range(X.shape[1])] if columns is None else columns
    return Dataset(np.asarray(X, np.float32), np.asarray(y, np.float64), tuple(map(str, names)), **details)


def boston_original() -> Dataset:
    """Harrison and Rubinfeld, 1978."""
    header, *lines = files(__package__).joinpath("boston.csv").read_text("utf-8").splitlines()
    table = np.loadtxt(lines, delimiter=",")
    return _dataset(table[:, :-1], table[:, -1], header.split(",")[:-1], target="MEDV")


def boston() -> Dataset:
    """Without the column B, which encodes a racist assumption."""
    data = boston_original()
    kept = [column != "B" for column in data.columns]
    return _dataset(data.X[:, kept], data.y, np.array(data.columns)[kept], target=data.target)


def diabetes() -> Dataset:
    data = datasets.load_diabetes()
    return _dataset(data.data, data.target, data.feature_names, target="progression")


def friedman() -> Dataset:
    return _dataset(*datasets.make_friedman1(600, 10, noise=1.0, random_state=0))


def housing() -> Dataset:
    random, rows = np.random.RandomState(0), 700
    district, style = random.randint(8, size=rows), random.choice(3, rows, p=[0.5, 0.35, 0.15])
    area = random.lognormal(4.4 + 0.25 * style, 0.3)
    rooms = np.maximum(np.round(area / 28 + random.normal(0, 0.7, rows)), 1)
    age, distance = random.uniform(0, 110, rows), random.gamma(2.0, 3.0, rows)
    log_price = (
        8.3
        + 0.9 * np.log(area)
        + random.normal(0, 0.25, 8)[district]
        - 0.05 * distance * (style == 0)
        + 0.3 * ((age - 60) / 55) ** 2
        + random.normal(0, 0.13, rows)
    )
    age[random.rand(rows) < 0.15] = np.nan
    rooms[random.rand(rows) < 0.05] = np.nan
    return _dataset(
        np.c_[area, rooms, age, distance, district, style],
        np.round(np.exp(log_price), -2),
        ["area", "rooms", "age", "distance", "district", "style"],
        target="price",
        categories={"district": tuple("ABCDEFGH"), "style": ("flat", "terraced", "detached")},
    )


def blobs() -> Dataset:
    centres, spreads = [[0, 0], [2, 2]], [1.5, 0.5]
    X, y = datasets.make_blobs([500, 50], centers=centres, cluster_std=spreads, random_state=0, shuffle=False)
    return _dataset(X, y, classes=(0, 1))


def blobs_rare() -> Dataset:
    centres = [[0, 0, 0], [3, -2, 1], [-3, 2, -1], [2, 2, 0], [-2, -2, 1], [0, 1, -3]]
    sizes, spreads = [700, 700, 600, 14, 13, 13], [1.3, 1.3, 1.3, 0.6, 0.6, 0.6]
    X, cluster = datasets.make_blobs(sizes, centers=centres, cluster_std=spreads, random_state=0)
    return _dataset(np.c_[X, np.random.RandomState(0).normal(size=(len(X), 4))], cluster >= 3, classes=(0, 1))


def breast_cancer() -> Dataset:
    data = datasets.load_breast_cancer()
    return _dataset(data.data, data.target == 0, data.feature_names, target="tumour", classes=("benign", "malignant"))


def wine() -> Dataset:
    data = datasets.load_wine()
    return _dataset(data.data, data.target, data.feature_names, target="cultivar", classes=(0, 1, 2))


def digits_rare() -> Dataset:
    data = datasets.load_digits()
    return _dataset(data.data, data.target == 8, data.feature_names, target="digit", classes=("other", "eight"))
