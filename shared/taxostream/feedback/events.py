"""The events of the `feedback`, `review` and `drift` topics. `codec.encode` writes them all.

Labels, retractions and taxonomies share `feedback`, so that they have one order. A label carries
no tag, since outside producers write it; the others name themselves in the field `taxostream`.
"""

from datetime import UTC, datetime
from typing import Annotated, Any, Final, Literal

from msgspec import Meta, Struct

from taxostream import codec, limits
from taxostream.errors import InputError
from taxostream.events import Page, Result
from taxostream.files.pages import has_content
from taxostream.taxonomy.names import PILED_MARKS

Kind = Literal["audit", "correction", "seed"]
Signal = Literal["recall", "ambiguity"]

Offset = Annotated[int, Meta(ge=0, lt=2**62)]

_TAG: Final = "taxostream"


class Feedback(Page, omit_defaults=True):
    """A page with its content and its `label`."""

    source: str | None = None
    kind: Kind = "audit"
    event: str | None = None
    """Any unique text. It tells a label given again on purpose from one delivered twice."""

    @classmethod
    def of(cls, page: Page, kind: Kind = "audit", source: str | None = None) -> "Feedback":
        """A labelled page as feedback."""
        return cls(page.id, page.title, page.text, page.html, page.url, page.ts, page.label,
                   source, kind)  # fmt: skip


class Retraction(Struct, tag_field=_TAG, tag="retraction", omit_defaults=True):
    """Withdraws earlier labels that fit every field given: with `id` the latest, otherwise all.

    The label before each returns.
    """

    id: str | int | None = None
    source: str | None = None
    since: float | None = None
    """Seconds since the epoch, compared with the time at which a label reached the topic."""
    offset: Offset | None = None
    """Of one label, which makes a retraction safe to deliver twice."""


class TaxonomyChange(Struct, tag_field=_TAG, tag="taxonomy"):
    """The whole taxonomy from this offset on, as `Taxonomy.to_json` gives it."""

    taxonomy: dict[str, Any]


class Rollback(Struct, tag_field=_TAG, tag="rollback"):
    """Kept here as well as in the registry, so that restoring an emptied one cannot undo it."""

    version: str
    to: str
    since: float
    """When `version` began to serve, which orders this among the registry's states."""


FeedbackEvent = Feedback | Retraction | TaxonomyChange | Rollback


class Review(Page, omit_defaults=True, kw_only=True):
    """A page that the classifier would like a label for."""

    result: Result
    picked: Literal["random", "uncertain"]


class Incident(Struct, omit_defaults=True):
    """Sent to `drift` when it opens, and again under the same `id` when it closes."""

    id: str
    state: Literal["opened", "closed"]
    signal: Signal
    categories: Annotated[list[str], Meta(min_length=1)]
    before: float
    after: float
    labels: int
    model: str
    ts: str
    since: Offset = 0
    """The feedback offset at which the change most likely began."""
    offset: Offset = 0
    """The feedback offset at which it opened, or closed."""
    pool: str | None = None
    """For rare categories tested together, the ancestor that they share; "" is the whole tree."""
    examples: list[str] = []
    """Ids of pages that the model got wrong."""
    reason: str | None = None
    """Why it closed."""


class _Tagged(Struct):
    taxostream: str | None = None


def decode_feedback(payload: bytes | None) -> FeedbackEvent:
    """The event in a message of `feedback`, or InputError. A label without an id gets one."""
    if payload and b'"taxostream"' in payload:
        tag = codec.decode(payload, _Tagged).taxostream
        if tag == "taxonomy":
            return codec.decode(payload, TaxonomyChange)
        if tag == "rollback":
            return codec.decode(payload, Rollback)
        if tag == "retraction":
            retraction = codec.decode(payload, Retraction)
            if retraction.id is None and retraction.source is None:
                raise InputError('a retraction names no labels; give it an "id" or a "source"')
            return retraction
        if tag is not None:
            raise InputError("it is a kind of event that this release does not know; upgrade")
    return checked(codec.decode(payload, Feedback))


def checked(feedback: Feedback) -> Feedback:
    """`feedback` with an id, or InputError if it lacks its label or its content."""
    if not feedback.label:
        raise InputError('it has no "label"; give a category\'s id or the names along its path')
    label = feedback.label
    if len(label) > limits.LABEL_CHARACTERS or (
        len(text := label if isinstance(label, str) else "/".join(label)) > limits.LABEL_CHARACTERS
    ):
        raise InputError(codec.LABEL_TOO_LONG)
    if PILED_MARKS.search(text):
        raise InputError('"label" has 64 accents or symbols in a row; give the category\'s id')
    if not has_content(feedback):
        raise InputError('it has no "title", "text", "html" or "url"; send the page with its label')
    if feedback.id == "":
        feedback.id = codec.content_id(feedback)
    return feedback


def timestamp(seconds: float) -> str:
    """A time as events write it."""
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
