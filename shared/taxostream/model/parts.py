"""The parts of a model, and the checks that make them safe for kernels, which check nothing."""

from datetime import datetime
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from taxostream.errors import InputError, ModelError
from taxostream.model.file import Arrays, unsound
from taxostream.model.held_out import NOT_HELD_OUT, HeldOut
from taxostream.model.lanes import LANES
from taxostream.model.manifest import Manifest
from taxostream.model.topics import Topics, tree_shapes
from taxostream.model.vocabulary import Vocabulary
from taxostream.model.weights import LARGEST_WEIGHT, Weights
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text import TOKENISER_VERSION

_MOST_NODES: Final = 1 << 20  # The scorer counts seats in float32.
_HUGE: Final = 1e4
"""Far above any weight that is learnt, and low enough that no sum can overflow."""


class Parts(NamedTuple):
    manifest: Manifest
    taxonomy: Taxonomy
    tree: RoutingTree
    vocabulary: Vocabulary
    weights: Weights
    held_out: HeldOut

    def arrays(self) -> Arrays:
        groups = {"vocabulary": self.vocabulary, "weights": self.weights, "held_out": self.held_out}
        if self.weights.topics:
            groups["topics"] = self.weights.topics
        return {
            f"{group}.{name}": array
            for group, fields in groups.items()
            for name, array in fields._asdict().items()  # type: ignore[attr-defined]
            if name != "topics"
        }


def checked(manifest: Manifest, arrays: Arrays) -> Parts:
    """The parts of a stored model, every index within its bounds. Otherwise ModelError."""

    def take(name: str, kind: Any, size: int | None, low: float, high: float) -> NDArray[Any]:
        array = arrays.get(name)
        if (
            array is None
            or array.dtype != kind
            or array.ndim != 1
            or size not in (None, array.size)
        ):
            raise unsound(f"its array {name} is missing or has the wrong shape")
        if array.size and not low <= array.min() <= array.max() <= high:
            raise unsound(f"its array {name} has a value out of range")
        return np.require(array, requirements=["ALIGNED", "WRITEABLE"])

    def take_starts(name: str, groups: int, entries: int) -> NDArray[Any]:
        starts = take(name, np.int64, groups + 1, 0, entries)
        if starts[0] != 0 or starts[-1] != entries or np.any(starts[1:] < starts[:-1]):
            raise unsound(f"its array {name} is out of order")
        return starts

    def take_topics() -> Topics:
        words = take("topics.words", np.int32, None, 0, features - 1)
        starts = take_starts("topics.starts", len(tree), len(words))
        if not np.isin(np.flatnonzero(words[1:] <= words[:-1]) + 1, starts).all():
            raise unsound("its array topics.words is out of order")
        shapes = tree_shapes(starts, tree)
        chances = take("topics.chances", np.float32, shapes.chances[-1] + LANES, 0, 1)
        slopes = take("topics.slopes", np.float32, shapes.slopes[-1], -_HUGE, _HUGE)
        return Topics(starts, words, chances, slopes)

    _check_settings(manifest)
    taxonomy, tree = _trees(manifest)
    hashes = take("vocabulary.hashes", np.uint64, None, 1, np.inf)
    nodes = take("weights.nodes", np.int32, None, 1, len(tree) - 1)
    features, postings, pages = len(hashes), len(nodes), manifest.pages
    starts = take_starts("weights.starts", features, postings)
    return Parts(
        manifest,
        taxonomy,
        tree,
        Vocabulary(hashes, take("vocabulary.stems", np.int32, features, 0, features)),
        Weights(
            take("weights.idf", np.float32, features, 0, _HUGE),
            starts,
            nodes,
            take("weights.values", np.int16, postings, -LARGEST_WEIGHT, LARGEST_WEIGHT),
            take("weights.scale", np.float32, len(tree), 0, _HUGE),
            take("weights.bias", np.float32, len(tree), -_HUGE, _HUGE),
            take("weights.toll", np.float32, len(tree), 0, _HUGE),
            take_topics() if any(name.startswith("topics.") for name in arrays) else None,
        ),
        HeldOut(
            take("held_out.keys", np.uint64, pages, 0, np.inf),
            take("held_out.truth", np.int32, pages, 0, len(taxonomy) - 1),
            take("held_out.predicted", np.int32, pages, NOT_HELD_OUT, len(taxonomy) - 1),
        ),
    )


def _check_settings(manifest: Manifest) -> None:
    if manifest.tokeniser != TOKENISER_VERSION:
        raise ModelError(
            f"it needs tokeniser {manifest.tokeniser} and this release has {TOKENISER_VERSION};"
            " upgrade taxostream"
        )
    try:
        datetime.fromisoformat(manifest.created)
    except ValueError:
        raise unsound(f"it was made at {manifest.created}, which is no time") from None
    scoring, calibration = manifest.scoring, manifest.calibration
    if not (
        0 <= scoring.weighting.title_share <= 1
        and all(abs(number) < 100 for number in (scoring.margin or 0, *calibration))
        and calibration.sharpness > 1e-3
        and manifest.pages > 0
    ):
        raise unsound("one of its settings is out of range")


def _trees(manifest: Manifest) -> tuple[Taxonomy, RoutingTree]:
    parents, categories = manifest.node_parents, manifest.node_categories
    try:
        taxonomy = Taxonomy.from_json(manifest.taxonomy)
        if not 1 < len(parents) == len(categories) <= _MOST_NODES or max(parents) >= len(parents):
            raise InputError("its routing tree has a wrong size")
        tree = RoutingTree(parents, categories)
    except InputError as error:
        raise unsound(str(error)) from None
    if tree.parents != parents or not all(c is None or c in taxonomy for c in categories):
        raise unsound("its routing tree does not fit its taxonomy")
    return taxonomy, tree
