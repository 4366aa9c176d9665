"""Pages by category, for the papers' learners."""

import numpy as np
from scipy.sparse import csr_array

from taxostream.model.arrays import Floats
from taxostream.model.examples import Examples


def membership(examples: Examples) -> csr_array:
    """`[category, page]`: 1 where the page is the category's. A product with it sums pages."""
    pages = len(examples.categories)
    places = examples.categories, np.arange(pages)
    return csr_array((np.ones(pages, np.int64), places), (len(examples.taxonomy), pages))


def relative_importance(examples: Examples) -> Floats:
    """Each page's importance over its category's mean, so that no category gains by its weights."""
    means = membership(examples) @ examples.importance / np.maximum(examples.sizes(), 1)
    return np.asarray(examples.importance / means[examples.categories], np.float32)
