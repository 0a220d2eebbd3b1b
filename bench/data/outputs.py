"""From XGBoost's probabilities, which for two classes are the positive one's alone, to classes and columns."""

from typing import Any

import numpy as np

from surrogates.contract import Array


def decide(probabilities: Array, threshold: float) -> Any:
    return (probabilities > threshold).astype(np.intp) if probabilities.ndim == 1 else probabilities.argmax(axis=1)


def per_class(probabilities: Array) -> Array:
    if probabilities.ndim == 1:
        return np.c_[1 - probabilities, probabilities]
    # XGBoost's single precision leaves sums that scikit-learn warns about.
    return probabilities / probabilities.sum(axis=1, keepdims=True)
