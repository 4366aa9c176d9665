"""Changing the taxonomy of a running installation."""

import time
from typing import NamedTuple

from taxostream.adjusting.adjuster import APART, Run, lags, stands_apart
from taxostream.bus import Bus
from taxostream.errors import InputError
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.events import TaxonomyChange
from taxostream.files import TaxonomyFile
from taxostream.progress import Progress, silent
from taxostream.registry import ConflictError, Registry
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.difference import Change, difference, succeeding
from taxostream_services.operations.incidents import known_incidents, latest_summary
from taxostream_services.operations.rollout import NOTHING_SERVES
from taxostream_services.operations.runs import record_decision
from taxostream_services.operations.topics import catch_up, send_events
from taxostream_services.settings import Settings
from taxostream_services.versions import fetch_model, store_model


class Effect(Change, frozen=True):
    """A change, and how many stored labels its category has."""

    labels: int


class Plan(NamedTuple):
    taxonomy: Taxonomy
    effects: list[Effect]


def plan(corpus: Corpus, file: TaxonomyFile) -> Plan:
    """What applying the file would do. InputError if no label would be left to learn from."""
    before, sizes = corpus.taxonomy, corpus.sizes()
    if not before:
        raise InputError("there is no taxonomy to change yet; run `taxostream init`")
    after = succeeding(before, file.taxonomy, file.derived_ids)
    if not any(after.merged.get(category, category) in after for category in sizes):
        raise InputError(
            "no stored label fits this taxonomy, so nothing was changed; keep the categories' ids, "
            "or start afresh with `taxostream init` and another home folder or prefix"
        )
    return Plan(
        after,
        [Effect(c.kind, c.id, c.before, c.after, sizes[c.id]) for c in difference(before, after)],
    )


def apply(
    settings: Settings,
    bus: Bus,
    registry: Registry,
    corpus: Corpus,
    taxonomy: Taxonomy,
    progress: Progress = silent,
) -> str:
    """Put `taxonomy` on `feedback`, and return a serving version that follows it.

    If this is interrupted in between, repeating it or a running adjuster finishes the work.
    """
    if (version := registry.state().serving) is None:
        raise InputError(NOTHING_SERVES)
    if stands_apart(fetch_model(registry, version), corpus):
        raise InputError(f"{APART}; send them with `taxostream send feedback`, then try again")
    if taxonomy != corpus.taxonomy:
        send_events(bus, "feedback", [TaxonomyChange(taxonomy.to_json())])
    incidents = known_incidents(bus, latest_summary(registry))
    while True:
        catch_up(corpus, bus)
        state = registry.state()
        serving = fetch_model(registry, state.serving or "")
        if not lags(serving, corpus):
            return serving.version
        run = Run(corpus, serving, incidents, settings.adjusting(), progress)
        decision = run.decide("taxonomy", time.time, None)
        model = run.refit(time.time())
        if registry.state() != state:
            continue  # the adjuster was quicker
        store_model(registry, model, "taxonomy")
        try:
            registry.publish(model.version, state)
        except ConflictError:
            continue
        decision.version = model.version
        record_decision(registry, decision)
        return model.version
