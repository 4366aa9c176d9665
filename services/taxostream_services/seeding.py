"""Setting up an installation, in steps that are each safe to repeat."""

from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

import taxostream
from taxostream import codec
from taxostream.bus import Bus, Message
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.feedback.events import Feedback, TaxonomyChange, decode_feedback
from taxostream.files.pages import has_content
from taxostream.model.manifest import Lineage
from taxostream.progress import Progress
from taxostream.registry import Registry
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.names import quoted
from taxostream_services.operations.topics import feedback_topic, read_to_end
from taxostream_services.versions import fetch_model, store_model


class Seeded(NamedTuple):
    """What `initialise` did. `model` is None when a version was serving already."""

    serving: str
    model: taxostream.Model | None
    labels_written: int
    empty_pages: int


@dataclass
class _Written:
    """What `feedback` holds. Labels before the first taxonomy count for nothing."""

    taxonomy: Taxonomy | None = None
    seeds: dict[str, int] = field(default_factory=dict)
    """A hash of each seed label's message, by page."""
    labelled: set[str] = field(default_factory=set)
    last_seed: int | None = None


def initialise(
    bus: Bus,
    registry: Registry,
    pages: list[Page],
    taxonomy: Taxonomy,
    *,
    learner: str = "linear",
    seed: int = 0,
    progress: Progress,
) -> Seeded:
    """Make the topics, write what is missing of the seed corpus, and publish if nothing serves.

    Raises InputError, with nothing written, if the installation was set up from other data.
    """
    usable = [page for page in pages if has_content(page)]
    corpus = _by_id(usable, taxonomy)
    events = {id: codec.encode(Feedback.of(page, "seed")) for id, page in corpus.items()}
    progress("Making topics", 0, None)
    state = registry.state()
    bus.ensure_topics()
    written = _survey(bus)
    missing = [event for id, event in events.items() if id not in written.labelled]
    present = written.taxonomy
    if present is None and state.serving:
        present = fetch_model(registry, state.serving).taxonomy
    if present not in (None, taxonomy):
        raise _other_data("taxonomy", "taxonomy apply")
    differs = any(hash(events.get(id)) != digest for id, digest in written.seeds.items())
    if differs or (missing and written.seeds and state.serving):
        raise _other_data("seed corpus", "send feedback")

    def write() -> None:
        progress("Writing the seed corpus", 0, None)
        first = [] if written.taxonomy else [codec.encode(TaxonomyChange(taxonomy.to_json()))]
        bus.send("feedback", [Message(event) for event in (*first, *missing)])

    if state.serving:
        write()
        return Seeded(state.serving, None, len(missing), len(pages) - len(usable))
    # Training comes first, since `feedback` can never be emptied of data that it refuses.
    model = taxostream.train(
        corpus.values(), taxonomy, learner=learner, seed=seed, progress=progress
    )
    write()
    progress("Publishing", 0, None)
    model = model.with_lineage(Lineage(None, _survey(bus).last_seed, feedback_topic(bus)))
    store_model(registry, model, "init")
    registry.publish(model.version, state)
    return Seeded(model.version, model, len(missing), len(pages) - len(usable))


def _by_id(pages: list[Page], taxonomy: Taxonomy) -> dict[str, Page]:
    """Each page under its latest label, as `feedback` will have it."""
    corpus: dict[str, Page] = {}
    for page in pages:
        earlier = corpus.get(str(page.id))
        if earlier and codec.content_id(earlier) != codec.content_id(page):
            raise InputError(
                f"two pages have the id {quoted(str(page.id))}, so one would replace the other; "
                "give each its own (`taxostream check` lists them)"
            )
        label = taxonomy.resolve(page.label or "")
        corpus[str(page.id)] = replace(page, label=label)
    return corpus


def _survey(bus: Bus) -> _Written:
    written = _Written()
    for record in chain.from_iterable(read_to_end(bus, "feedback")):
        try:
            event = decode_feedback(record.value)
            if isinstance(event, TaxonomyChange):
                written.taxonomy = Taxonomy.from_json(event.taxonomy)
        except InputError:
            continue  # the adjuster reports it
        if isinstance(event, Feedback) and written.taxonomy:
            written.labelled.add(str(event.id))
            if event.kind == "seed":
                written.seeds[str(event.id)] = hash(record.value)
                written.last_seed = record.offset
    return written


def _other_data(what: str, command: str) -> InputError:
    return InputError(
        f"this installation already has another {what}, and nothing was changed; use "
        f"`taxostream {command}`, or another home folder or prefix to start afresh"
    )
