"""The classifier's metrics, updated once a batch."""

import time
from collections import Counter

from taxostream.bus import Record
from taxostream.events import Result
from taxostream.feedback.events import Review
from taxostream.taxonomy import Taxonomy
from taxostream_services.runtime.metrics import (
    MOST_CATEGORY_SERIES,
    OTHER_CATEGORIES,
    ClassifierMetrics,
    ServiceMetrics,
)


class Tally:
    """Counts results. The first top-level categories to be seen get a series of their own."""

    def __init__(self, shared: ServiceMetrics) -> None:
        self._metrics = ClassifierMetrics(shared.registry)
        self._exported: set[str] = set()
        self._taxonomy: Taxonomy | None = None
        # A series that starts at 0 lets `increase()` see the first event.
        for status in ("labeled", "partial", "unknown"):
            self._metrics.results.labels(status)
        for picked in ("random", "uncertain"):
            self._metrics.reviews.labels(picked)
        for kind in ("unreadable", "no_id", "too_large"):
            shared.dead_letters.labels(kind)

    def count(
        self,
        records: list[Record],
        results: list[Result],
        reviews: list[Review],
        taxonomy: Taxonomy,
    ) -> None:
        metrics = self._metrics
        if taxonomy is not self._taxonomy:
            self._taxonomy = taxonomy
            for gone in self._exported.difference(taxonomy.children(None)):
                self._exported.remove(gone)
                metrics.categories.remove(gone)
        metrics.latency.observe([record.timestamp for record in records], since=time.time())
        metrics.confidence.observe([result.confidence for result in results])
        statuses = Counter([result.status for result in results if result.reason])
        statuses["labeled"] = len(results) - statuses.total()
        for status, count in statuses.items():
            metrics.results.labels(status).inc(count)
        for review in reviews:
            metrics.reviews.labels(review.picked).inc()
        others = 0
        for top, count in Counter([r.path_ids[0] for r in results if r.path_ids]).most_common():
            if top in self._exported or len(self._exported) < MOST_CATEGORY_SERIES:
                self._exported.add(top)
                metrics.categories.labels(top).inc(count)
            else:
                others += count
        if others:
            metrics.categories.labels(OTHER_CATEGORIES).inc(others)
