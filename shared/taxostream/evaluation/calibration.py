"""Whether confidences are probabilities."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taxostream.evaluation.figures import Bin

BINS = 15


def reliability(confidence: NDArray[Any], right: NDArray[np.bool_]) -> list[Bin]:
    """Those of 15 equally wide bins of confidence that hold an answer."""
    edges = np.arange(BINS + 1) / BINS
    bins = np.searchsorted(edges[1:-1], confidence)
    pages, claimed, hits = (np.bincount(bins, weights) for weights in (None, confidence, right))
    return [
        Bin(at / BINS, (at + 1) / BINS, count, float(claimed[at] / count), float(hits[at] / count))
        for at, count in enumerate(pages.tolist())
        if count
    ]


def calibration_error(bins: Sequence[Bin]) -> float | None:
    """The gap between confidence and accuracy, averaged over pages; None without any."""
    if not bins:
        return None
    gaps = sum(bin.pages * abs(bin.confidence - bin.accuracy) for bin in bins)
    return gaps / sum(bin.pages for bin in bins)
