"""Pages' weights for the learners that do not balance categories."""

import numpy as np

from taxostream.model.arrays import Floats
from taxostream.model.examples import Examples


def relative_importance(examples: Examples) -> Floats:
    """Each page's importance over its category's mean, so that no category gains by its weights."""
    totals = np.bincount(examples.categories, examples.importance, len(examples.taxonomy))
    means = totals / np.maximum(examples.sizes(), 1)
    return np.asarray(examples.importance / means[examples.categories], np.float32)
