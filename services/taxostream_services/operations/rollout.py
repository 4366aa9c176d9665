"""Choosing the serving version: publishing, rolling back and resuming."""

import logging
from typing import Final

from msgspec.structs import replace

from taxostream import Model
from taxostream.adjusting.adjuster import lags
from taxostream.bus import Bus
from taxostream.errors import InputError, TaxostreamError
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.events import Rollback, TaxonomyChange
from taxostream.registry import Registry, State
from taxostream.taxonomy.difference import Change, difference, succeeding
from taxostream_services.operations.topics import send_events
from taxostream_services.versions import description_of, fetch_model, store_model

log = logging.getLogger(__name__)

NOTHING_SERVES: Final = (
    "no version is published; run `taxostream init` or `taxostream models publish`"
)


def publish_stored(registry: Registry, corpus: Corpus, version: str) -> State:
    """Serve a stored version, such as a held candidate, if it has the editors' categories."""
    state = registry.state()
    model = fetch_model(registry, version)
    if lags(model, corpus):
        raise _other_taxonomy(version)
    return registry.publish(version, state)


def publish_model(
    bus: Bus, registry: Registry, corpus: Corpus, model: Model
) -> tuple[State, list[Change]]:
    """Serve a model trained elsewhere. Its taxonomy becomes the one that labels resolve against.

    Also returns what that changed.
    """
    state, before = registry.state(), corpus.taxonomy
    store_model(registry, model, "file")
    after = succeeding(before, model.taxonomy)
    if after.categories != before.categories:
        send_events(bus, "feedback", [TaxonomyChange(after.to_json())])
    state = registry.publish(model.version, state)
    return state, difference(before, after) if before else []


def rollback(bus: Bus, registry: Registry) -> State:
    """Serve the version before, and pause automatic publishing. It works without the bus."""
    state = registry.state()
    if state.serving is None or state.previous is None:
        raise InputError(
            "there is no version to go back to; choose one with `taxostream models publish`"
        )
    now, before = (description_of(registry.describe(v)) for v in (state.serving, state.previous))
    if now.taxonomy != before.taxonomy:
        raise _other_taxonomy(state.previous)
    fetch_model(registry, state.previous)
    event = Rollback(state.serving, state.previous, state.since)
    # With no `previous`, a second rollback cannot bring the bad version back.
    state = registry.set_state(state, State(state.previous, paused=True, note=state.note))
    try:
        send_events(bus, "feedback", [event])
    except TaxostreamError as error:
        log.warning(
            "the rollback is in effect, but only the registry has a record of it: %s", error
        )
    return state


def resume(registry: Registry) -> State:
    state = registry.state()
    if state.serving is None:
        raise InputError(NOTHING_SERVES)
    return registry.set_state(state, replace(state, paused=False)) if state.paused else state


def _other_taxonomy(version: str) -> InputError:
    return InputError(
        f"version {version} has another taxonomy, so its results would name other categories; "
        "to undo an edit, run `taxostream taxonomy apply` with the earlier file"
    )
