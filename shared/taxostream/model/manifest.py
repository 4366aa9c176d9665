"""Everything in a model that is not an array."""

from typing import Annotated, Any, NamedTuple

from msgspec import UNSET, Meta, Struct, UnsetType

from taxostream.model.features import Weighting
from taxostream.taxonomy.routing import Move


class Scoring(Struct, frozen=True):
    """How the scorer reads a learner's weights."""

    weighting: Weighting
    margin: float | None = None
    """A step costs the square of what its score lacks of this.

    Without one it costs its distance from the best sibling, so the best route is greedy descent.
    """


class Calibration(NamedTuple):
    """Turns the costs of the leaves in the beam into probabilities; see `calibration.py`."""

    sharpness: float
    remainder: float
    remainder_by_cost: float
    best: float
    best_by_rivals: float
    best_by_cost: float
    best_by_size: float


class Scores(Struct, frozen=True):
    """Measured on held-out training pages whose category had other pages to learn from."""

    pages: int
    accuracy: float
    macro_recall: float
    macro_f1: float


class Adjustment(Struct, frozen=True):
    method: str
    before: Scores
    """Of the tree and settings that the search started from."""
    finished: bool
    """False if its budget ran out."""


class Lineage(Struct, frozen=True):
    parent: str | None = None
    """The version that this one was made from."""
    trained_through: int | None = None
    """The offset of the last feedback event that it learnt from."""
    topic: str | UnsetType = UNSET
    """Which `feedback` topic that is. Unset, it is not written, so older checksums hold."""

    def through(self, topic: str) -> int:
        """The last offset of `topic` that it learnt from: -1 for a model trained elsewhere."""
        if self.trained_through is None or self.topic not in (UNSET, topic):
            return -1
        return self.trained_through


class Manifest(Struct, frozen=True, kw_only=True):
    created: Annotated[str, Meta(pattern=r"\A[0-9]{8}T[0-9]{6}Z\Z")]
    learner: str
    settings: dict[str, float]
    seed: int
    pages: int
    tokeniser: int
    scoring: Scoring
    calibration: Calibration
    scores: Scores
    lineage: Lineage = Lineage()
    adjustment: Adjustment | None = None
    moves: list[Move] = []
    taxonomy: dict[str, Any]
    node_parents: list[int]
    node_categories: list[str | None]
