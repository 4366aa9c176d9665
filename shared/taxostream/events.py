"""Pages and results: what goes in and comes out, in the library, in files and on the bus."""

from typing import Literal

from msgspec import Struct

Label = str | list[str]
"""A category's id, or the names along its path."""


class Page(Struct, omit_defaults=True):
    """A web page, with a `label` when its category is known."""

    id: str | int = ""
    title: str | None = None
    text: str | None = None
    html: str | None = None
    url: str | None = None
    ts: str | int | float | None = None
    label: Label | None = None


class Alternative(Struct, gc=False):
    """A category that the page may belong to instead."""

    category: str
    path: list[str]
    confidence: float


class Step(Struct, gc=False):
    """One turn in the routing tree, and the page's own words that decided it."""

    node: str
    score: float
    words: list[str]


class Result(Struct, omit_defaults=True, gc=False):
    """The answer for one page, in the editors' taxonomy."""

    id: str | int
    status: Literal["labeled", "partial", "unknown", "error"]
    category: str | None
    path: list[str]
    path_ids: list[str]
    confidence: float
    model: str
    reason: str | None = None
    alternatives: list[Alternative] | None = None
    route: list[Step] | None = None
