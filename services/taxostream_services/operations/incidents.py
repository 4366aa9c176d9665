"""Seeing and closing incidents, and the monitor's summary."""

import time
from contextlib import closing
from typing import Final

import msgspec
from msgspec.structs import replace

from taxostream.bus import Bus
from taxostream.drift.incidents import OPERATOR, Incidents
from taxostream.drift.summary import Summary
from taxostream.errors import InputError
from taxostream.feedback.events import Incident, timestamp
from taxostream.feedback.tables import Tables
from taxostream.registry import Registry
from taxostream.taxonomy.names import quoted
from taxostream_services.operations.topics import (
    feedback_topic,
    incidents_in,
    read_to_end,
    send_events,
)

SUMMARY: Final = "monitor"


def latest_summary(registry: Registry) -> Summary | None:
    return msgspec.convert(registry.document(SUMMARY), Summary | None)


def unless_foreign(bus: Bus, summary: Summary | None) -> Summary | None:
    """The summary, unless it has outlived its `feedback` topic."""
    return summary if summary and summary.topic in (None, feedback_topic(bus)) else None


def known_incidents(bus: Bus, summary: Summary | None) -> list[Incident]:
    """The latest incident of each subject, in the order of their last change.

    `drift` has the newest events, and the summary those that have expired from it.
    """
    summary = unless_foreign(bus, summary)
    with closing(Tables()) as tables:
        incidents = Incidents(tables)
        incidents.update(summary.incidents if summary else ())
        for records in read_to_end(bus, "drift"):
            incidents.update(incidents_in(records))
    return sorted(incidents.latest.values(), key=lambda incident: incident.offset)


def close_incident(bus: Bus, registry: Registry, id: str) -> Incident:
    """Close an open incident, which accepts the present level of its categories as their norm."""
    for incident in known_incidents(bus, latest_summary(registry)):
        if incident.id == id and incident.state == "opened":
            offset = max(incident.offset, bus.end_offsets("feedback")[0] - 1)
            closed = replace(
                incident, state="closed", reason=OPERATOR, offset=offset, ts=timestamp(time.time())
            )
            send_events(bus, "drift", [closed])
            return closed
    raise InputError(f"no open incident {quoted(id)}; see `taxostream incidents list`")
