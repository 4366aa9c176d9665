"""Precision, recall and F1 from categories as numbers. A negative prediction is no answer."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class CategoryScores(NamedTuple):
    """One entry for each category that occurs among the true labels."""

    categories: NDArray[np.intp]
    support: NDArray[np.intp]
    precision: NDArray[np.float64]
    recall: NDArray[np.float64]
    f1: NDArray[np.float64]


def category_scores(truth: NDArray[Any], predicted: NDArray[Any]) -> CategoryScores:
    """The mean of a column is its macro score."""
    support = np.bincount(truth)
    present = np.flatnonzero(support)
    hits = np.bincount(truth[truth == predicted], minlength=len(support))[present]
    answered = np.bincount(predicted[predicted >= 0], minlength=len(support))[present]
    support = support[present]
    return CategoryScores(
        present,
        support,
        hits / np.maximum(answered, 1),
        hits / support,
        2 * hits / (answered + support),
    )
