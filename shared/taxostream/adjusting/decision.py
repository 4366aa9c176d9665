"""What the gate decided about a candidate, with its figures."""

from typing import Literal

from msgspec import Struct

Trigger = Literal["schedule", "incident", "request", "retraction", "taxonomy"]
Outcome = Literal["published", "held", "dropped"]


class Comparison(Struct):
    """Two models on the same pages: how many each got right, and how many only one of them did."""

    categories: list[str]
    """Whose pages they are; empty for all."""
    pages: int
    serving: int
    candidate: int
    gained: int
    lost: int
    p: float
    """Of a one-sided sign test: that the candidate is better on gate pages, or worse on older."""


class Decision(Struct, kw_only=True):
    at: float
    trigger: Trigger
    outcome: Outcome
    reason: str
    parent: str
    """The version that was serving."""
    version: str | None = None
    """The refitted candidate, unless it was dropped."""
    through: int
    """The last offset of `feedback` that the run had read."""
    new_labels: int = 0
    incidents: list[str] = []
    gate: list[Comparison] = []
    """On the gate pages: all of them, then those of each incident and of new categories."""
    older: Comparison | None = None
    """On the pages that both trained on, each while it was held out."""
    regressions: list[Comparison] = []
    categories: list[str] = []
    """For a held candidate, those behind it."""
    sources: dict[str, int] = {}
    """For a held candidate, who sent the labels that the serving version disagrees with."""
