"""A table of examples as numbers, with what is needed to code new rows the same way."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from surrogates.contract import Array

if TYPE_CHECKING:
    from bench.data.reading.column_type import ColumnType

Rows = NDArray[np.intp]


def feature_types(columns: Iterable[str], categorical: Container[str]) -> list[str]:
    """As XGBoost writes them."""
    return ["c" if column in categorical else "q" for column in columns]


@dataclass(frozen=True, eq=False)
class Dataset:
    X: NDArray[np.float32]  # NaN where missing; a category is its index in `categories`
    y: Array  # a class is its index in `classes`
    columns: tuple[str, ...]
    target: str = "target"
    classes: tuple[Any, ...] = ()  # the user's labels; of two, the positive one is last; none for regression
    categories: dict[str, tuple[str, ...]] = field(default_factory=dict)
    groups: Rows | None = None
    times: Rows | None = None  # each row's rank in time; rows of one moment share a rank
    identifiers: tuple[str, ...] = ()  # columns that name a row, which predictions carry along
    layout: tuple[str, ...] = ()  # all the columns of a file without a header, where only the order tells them apart
    types: dict[str, "ColumnType"] = field(default_factory=dict)  # how each feature of a user's table was read

    @property
    def is_binary(self) -> bool:
        return len(self.classes) == 2

    @property
    def feature_types(self) -> list[str]:
        return feature_types(self.columns, self.categories)

    def class_counts(self, rows: Rows | slice = slice(None)) -> Rows:
        return np.bincount(self.y[rows].astype(np.intp), minlength=len(self.classes))

    def describe_classes(self, rows: Rows | slice = slice(None)) -> str:
        counts = zip(self.classes, self.class_counts(rows), strict=True)
        return ", ".join(f"{label}: {count:,}" for label, count in counts)

    @property
    def imbalance(self) -> float:
        """Negative rows for each positive one; 1 unless there are two classes."""
        return float((self.y == 0).sum() / (self.y == 1).sum()) if self.is_binary else 1.0

    @property
    def is_imbalanced(self) -> bool:
        return self.imbalance >= 3
