"""The monitor's metrics. Only the worst categories get series of their own."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import get_args

from taxostream.drift.incidents import drifted
from taxostream.drift.summary import Summary, worst
from taxostream.feedback.corpus import Changes
from taxostream.feedback.events import Incident, Kind, Signal
from taxostream_services.runtime.metrics import MOST_CATEGORY_SERIES, MonitorMetrics, ServiceMetrics


class Tally:
    def __init__(self, shared: ServiceMetrics) -> None:
        self._shared, self._metrics = shared, MonitorMetrics(shared.registry)
        for kind in get_args(Kind):
            self._metrics.labels.labels(kind)
        for signal in get_args(Signal):
            self._metrics.opened.labels(signal)

    def count(self, changes: Changes) -> None:
        for kind, count in Counter(label.kind for label, _ in changes.added).items():
            self._metrics.labels.labels(kind).inc(count)
        self._metrics.withdrawn.inc(len(changes.withdrawn))

    def announced(self, events: Sequence[Incident]) -> None:
        for event in events:
            self._metrics.opened.labels(event.signal).inc(event.state == "opened")

    def show(self, summary: Summary, end: int) -> None:
        """`end` is that of `feedback`."""
        metrics = self._metrics
        self._shared.lag.labels("feedback").set(max(0, end - summary.position))
        metrics.accuracy.set(math.nan if summary.accuracy is None else summary.accuracy)
        metrics.categories.labels("enough").set(summary.judged)
        metrics.categories.labels("not enough").set(summary.answerable - summary.judged)
        opened = [incident for incident in summary.incidents if incident.state == "opened"]
        for signal in get_args(Signal):
            metrics.open.labels(signal).set(sum(incident.signal == signal for incident in opened))
        named = sorted({category for incident in opened for category in drifted(incident)})
        metrics.drifting.replace(dict.fromkeys(named[:MOST_CATEGORY_SERIES], 1))

        shown = {id: summary.categories[id] for id in worst(summary, MOST_CATEGORY_SERIES)}
        metrics.recall.replace({id: figures.recall for id, figures in shown.items()})
        metrics.support.replace({id: figures.support for id, figures in shown.items()})
        metrics.baseline.replace({id: f.baseline for id, f in shown.items() if f.baseline})
        ambiguity = {
            id: max((confusion.ambiguity for confusion in figures.confusions), default=0)
            for id, figures in summary.categories.items()
            if figures.state != "not enough labels"
        }
        highest = sorted(ambiguity, key=lambda id: -ambiguity[id])[:MOST_CATEGORY_SERIES]
        metrics.ambiguity.replace({id: ambiguity[id] for id in highest})
