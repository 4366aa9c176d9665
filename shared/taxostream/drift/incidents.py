"""Incidents as a local table: what the events of `drift` add up to."""

from collections.abc import Iterable
from typing import Final

from taxostream import codec
from taxostream.feedback.events import Incident
from taxostream.feedback.tables import Tables

RECOVERED: Final = "recovered"
RETRACTED: Final = "its labels were retracted"
RETIRED: Final = "its category is gone"
OPERATOR: Final = "closed by an operator"

Subject = tuple[str, ...]
"""What an incident is about. Each subject has at most one open."""


def subject(incident: Incident) -> Subject:
    if incident.pool is not None:
        return ("pool", incident.pool)
    return (incident.signal, incident.categories[0])


def drifted(incident: Incident) -> list[str]:
    """The categories whose pages go astray. The second one of an ambiguity is where they go."""
    return incident.categories[: 1 if incident.signal == "ambiguity" else None]


class Incidents:
    """The latest incident of each subject. Events may come twice, and an old one may come late."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        tables.define("CREATE TABLE IF NOT EXISTS incidents (id TEXT PRIMARY KEY, event BLOB)")
        self.latest: dict[Subject, Incident] = {}
        for (stored,) in tables.run("SELECT event FROM incidents"):
            incident = codec.decode(stored, Incident)
            self.latest[subject(incident)] = incident

    def open(self) -> list[Incident]:
        return [incident for incident in self.latest.values() if incident.state == "opened"]

    def update(self, events: Iterable[Incident]) -> list[Incident]:
        """Take in events, and return those that were news."""
        news = []
        for event in events:
            known = self.latest.get(subject(event))
            if known is not None:
                if known.id == event.id:
                    if (known.state, event.state) != ("opened", "closed"):
                        continue
                elif event.offset < known.offset:
                    continue
                self._tables.run("DELETE FROM incidents WHERE id = ?", [known.id])
            self._tables.run(
                "REPLACE INTO incidents VALUES (?, ?)", [event.id, codec.encode(event)]
            )
            self.latest[subject(event)] = event
            news.append(event)
        return news
