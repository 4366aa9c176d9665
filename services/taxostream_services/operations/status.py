"""How an installation is, gathered from the bus and the registry."""

import time
from typing import Final

from msgspec import Struct

from taxostream.adjusting.decision import Decision
from taxostream.bus import Bus
from taxostream.drift.summary import State
from taxostream.errors import TaxostreamError
from taxostream.feedback.events import Incident
from taxostream.registry import Registry
from taxostream_services.operations.incidents import known_incidents, latest_summary, unless_foreign
from taxostream_services.operations.runs import adjuster_pulse, awaiting_operator, decisions

SILENT_SECONDS: Final = 30.0
"""A service that has said nothing for this long counts as not running."""


class Status(Struct):
    """None is what could not be found out, and `faults` says why."""

    serving: str | None = None
    previous: str | None = None
    since: float | None = None
    paused: bool = False
    lag: dict[str, int] = {}
    """By service, the messages that it has yet to read."""
    monitor_running: bool = False
    adjuster_running: bool = False
    adjusting: bool = False
    quality: State = "not enough labels"
    audits: int = 0
    accuracy: float | None = None
    categories: int | None = None
    categories_judged: int = 0
    labels_wanted: int | None = None
    reviews: int | None = None
    dead_letters: int | None = None
    incidents: list[Incident] = []
    """The open ones."""
    held: Decision | None = None
    last_decision: Decision | None = None
    faults: list[str] = []


def status(bus: Bus, registry: Registry) -> Status:
    """With the bus or the registry away, it still tells what the other knows."""
    found, summary, now = Status(), None, time.time()
    try:
        state, made = registry.state(), decisions(registry)
        found.serving, found.previous, found.paused = state.serving, state.previous, state.paused
        found.since = state.since if state.serving else None
        found.held, found.last_decision = awaiting_operator(made, state), made[-1] if made else None
        if (pulse := adjuster_pulse(registry)) and now - pulse.at < SILENT_SECONDS:
            found.adjuster_running, found.adjusting = True, pulse.running
        summary = latest_summary(registry)
    except TaxostreamError as error:
        found.faults.append(str(error))
    incidents = summary.incidents if summary else []
    try:
        summary = unless_foreign(bus, summary)
        found.lag["classifier"] = bus.lag("pages", "classifier")
        end = bus.end_offsets("feedback")[0]
        found.lag["monitor"] = max(0, end - summary.position) if summary else end
        found.reviews, found.dead_letters = (
            bus.end_offsets(topic)[0] for topic in ("review", "dead-letters")
        )
        incidents = known_incidents(bus, summary)
    except TaxostreamError as error:
        found.faults.append(str(error))
    if summary:
        found.monitor_running = now - summary.at < SILENT_SECONDS
        found.audits, found.accuracy = summary.audits, summary.accuracy
        found.categories, found.categories_judged = summary.answerable, summary.judged
        found.labels_wanted = summary.labels_wanted
    found.incidents = [incident for incident in incidents if incident.state == "opened"]
    if found.incidents:
        found.quality = "drifting"
    elif summary and summary.state == "steady":
        found.quality = "steady"
    return found
