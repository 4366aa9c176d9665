"""Which categories are taken for each other: Tang, Zhang and Liu's ambiguity, P_AB + P_BA."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_PRIOR_PAGES = 30
"""Pairs are ranked as if each category had this many more pages, none of them confused."""


class Ambiguities(NamedTuple):
    """One entry for each pair that was confused at least once. `a` is the lower number."""

    a: NDArray[np.int64]
    b: NDArray[np.int64]
    a_as_b: NDArray[np.intp]
    b_as_a: NDArray[np.intp]
    a_pages: NDArray[np.intp]
    b_pages: NDArray[np.intp]
    ambiguity: NDArray[np.float64]


def ambiguities(truth: NDArray[Any], predicted: NDArray[Any]) -> Ambiguities:
    """The confused pairs, best evidence first. A negative prediction is no answer.

    One mistake on a category's only page scores 1, more than any real overlap does, so the order
    discounts small categories. `ambiguity` itself is the paper's. The cost follows the number of
    mistakes, not the square of the number of categories.
    """
    wrong = (truth != predicted) & (predicted >= 0)
    true, answered = truth[wrong].astype(np.int64), predicted[wrong].astype(np.int64)
    size = int(np.maximum(true, answered).max(initial=0)) + 1
    keys = np.minimum(true, answered) * size + np.maximum(true, answered)
    pairs, pair = np.unique(keys, return_inverse=True)
    a, b = np.divmod(pairs, size)
    a_as_b = np.bincount(pair[true < answered], minlength=len(pairs))
    b_as_a = np.bincount(pair[true > answered], minlength=len(pairs))
    pages = np.bincount(truth, minlength=size)
    ambiguity = a_as_b / np.maximum(pages[a], 1) + b_as_a / np.maximum(pages[b], 1)
    evidence = a_as_b / (pages[a] + _PRIOR_PAGES) + b_as_a / (pages[b] + _PRIOR_PAGES)
    order = np.argsort(-evidence, kind="stable")
    columns = (a, b, a_as_b, b_as_a, pages[a], pages[b], ambiguity)
    return Ambiguities._make(column[order] for column in columns)
