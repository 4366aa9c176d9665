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
        self._metrics = MonitorMetrics(shared.registry)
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

    def show(self, summary: Summary) -> None:
        metrics = self._metrics
        metrics.accuracy.set(math.nan if summary.accuracy is None else summary.accuracy)
        metrics.categories.labels("enough").set(summary.judged)
        metrics.categories.labels("not enough").set(summary.answerable - summary.judged)
        metrics.wanted.set(summary.labels_wanted)
        opened = [incident for incident in summary.incidents if incident.state == "opened"]
        for signal in get_args(Signal):
            metrics.open.labels(signal).set(sum(incident.signal == signal for incident in opened))

        shown = {id: summary.categories[id] for id in worst(summary, MOST_CATEGORY_SERIES)}
        named = {category for incident in opened for category in drifted(incident)}
        worst_first = sorted(named, key=lambda id: (id not in shown, id))
        metrics.drifting.replace(dict.fromkeys(worst_first[:MOST_CATEGORY_SERIES], 1))
        metrics.recall.replace({id: figures.recall for id, figures in shown.items()})
        metrics.support.replace({id: figures.support for id, figures in shown.items()})
        metrics.baseline.replace(
            {id: f.baseline for id, f in shown.items() if f.baseline is not None}
        )
        ambiguity = {
            id: max((confusion.ambiguity for confusion in figures.confusions), default=0)
            for id, figures in summary.categories.items()
            if figures.state != "not enough labels"
        }
        highest = sorted(ambiguity, key=lambda id: -ambiguity[id])[:MOST_CATEGORY_SERIES]
        metrics.ambiguity.replace({id: ambiguity[id] for id in highest})
