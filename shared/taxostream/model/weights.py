"""What a learner learns: a linear score for each node of the routing tree."""

from collections.abc import Mapping
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.model.arrays import Floats, Ints, Longs
from taxostream.model.topics import Topics
from taxostream.taxonomy.routing import RoutingTree

LARGEST_WEIGHT: Final = 2047
NEVER: Final = -1e4
"""The bias of a child without pages, for a learner that knows nothing else about it."""


class NodeWeights(NamedTuple):
    """The scores of one node's children, as triples and a bias for each child."""

    features: Ints
    children: Ints
    values: Floats
    biases: Floats


class Weights(NamedTuple):
    """A node's score is `bias + scale * sum(value * feature's value)` over its postings."""

    idf: Floats
    """A factor for each feature; 0 for one that the training pages lack."""
    starts: Longs
    """Where each feature's postings start. They are in the order of their nodes."""
    nodes: Ints
    values: NDArray[np.int16]
    scale: Floats
    bias: Floats
    toll: Floats
    """What passing a node costs on top of its score. Never negative."""
    topics: Topics | None = None
    """Where there are topics, they take the place of the postings."""


def assemble(
    tree: RoutingTree,
    idf: Floats,
    fits: Mapping[int, NodeWeights],
    toll: Floats | None = None,
    largest: int = LARGEST_WEIGHT,
) -> Weights:
    """Index the fits of the inner nodes by feature, each weight a whole number up to `largest`."""
    from scipy.sparse import csr_array  # Serving never needs it.

    fits = dict(sorted(fits.items()))  # Then no feature's postings need sorting.
    bias, scale = np.zeros(len(tree), np.float32), np.zeros(len(tree), np.float32)
    for node, fit in fits.items():
        bias[tree.first_child[node] : tree.first_child[node + 1]] = fit.biases
    none = np.empty(0, np.int32)
    features = np.concatenate([none, *(fit.features for fit in fits.values())])
    nodes = np.concatenate([none, *(f.children + tree.first_child[n] for n, f in fits.items())])
    values = np.concatenate([none, *(fit.values for fit in fits.values())], dtype=np.float32)
    np.maximum.at(scale, nodes, np.abs(values) / np.float32(largest))
    rounded = np.rint(values / np.maximum(scale, np.finfo(np.float32).tiny)[nodes])
    index = csr_array((rounded.astype(np.int16), (features, nodes)), (len(idf), len(tree)))
    index.eliminate_zeros()
    return Weights(
        idf,
        index.indptr.astype(np.int64),
        index.indices.astype(np.int32),
        index.data,
        scale,
        bias,
        np.zeros_like(bias) if toll is None else toll,
    )
