"""When the adjuster runs."""

from collections.abc import Iterable
from typing import Final

from msgspec import Struct

from taxostream.adjusting.decision import Trigger
from taxostream.drift.incidents import drifted
from taxostream.feedback.corpus import Corpus
from taxostream.feedback.events import Incident

FEWEST_NEW_LABELS: Final = 100
"""For a scheduled run: a third of them makes a gate."""

_FEWEST_MORE: Final = 10
_GROWTH: Final = 0.25


class LastRun(Struct, frozen=True):
    at: float
    through: int
    """The last offset of `feedback` that it had read."""
    incidents: list[str] = []
    """The ids of those that were open."""


class Schedule(Struct, frozen=True):
    """Times are in seconds, from the end of the last run."""

    interval: float = 3600.0
    cooldown: float = 60.0

    def due(
        self,
        corpus: Corpus,
        opened: Iterable[Incident],
        trained_through: int,
        last: LastRun,
        now: float,
    ) -> Trigger | None:
        """Why a run is due, if one is. Without something new, none is.

        An incident brings a run when it opens, and again each time its labels have grown by a
        quarter, so one that cannot be repaired does not keep the machine busy.
        """
        if now - last.at < self.cooldown or corpus.position - 1 <= trained_through:
            return None
        if corpus.retracted_since(last.through):
            return "retraction"
        new = corpus.count_since(max(last.through, trained_through))
        for incident in opened:
            if incident.id not in last.incidents and incident.offset > trained_through:
                return "incident"
            more = sum(new.get(category, 0) for category in drifted(incident))
            if more >= _FEWEST_MORE:
                since = corpus.count_since(incident.since - 1)
                if more >= _GROWTH * (sum(since.get(c, 0) for c in drifted(incident)) - more):
                    return "incident"
        if now - last.at >= self.interval and sum(new.values()) >= FEWEST_NEW_LABELS:
            return "schedule"
        return None
