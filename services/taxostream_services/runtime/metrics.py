"""The catalogue of metrics: one class for what every service has, and one for each service."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

MOST_CATEGORY_SERIES = 100
OTHER_CATEGORIES = "(other)"

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)
_TENTHS = tuple(tenth / 10 for tenth in range(1, 11))


class BatchHistogram(Collector):
    """A histogram that takes a whole batch at once: the client's own costs a lock a value."""

    def __init__(
        self, name: str, help: str, bounds: Sequence[float], registry: CollectorRegistry
    ) -> None:
        self._name, self._help = name, help
        self._bounds = np.array([*bounds, np.inf])
        self._state = np.zeros(len(self._bounds), np.int64), 0.0
        registry.register(self)

    def observe(self, values: Iterable[float], since: float | None = None) -> None:
        """Count the values, or with `since` their ages at that time. One thread may call it."""
        array = np.fromiter(values, np.float64)
        if since is not None:
            array = np.maximum(since - array, 0)
        counts, total = self._state
        new = np.bincount(np.searchsorted(self._bounds, array), minlength=len(counts))
        self._state = counts + new, total + float(array.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._state
        bounds = map(floatToGoString, self._bounds)
        buckets = list(zip(bounds, counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._help, buckets=buckets, sum_value=total)


class ServiceMetrics:
    """What every service exports."""

    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.well = Gauge(
            "taxostream_check_ok",
            "1 while a part that /readyz checks is well, else 0.",
            ["check"],
            registry=registry,
        )
        self.lag = Gauge(
            "taxostream_consumer_lag_messages",
            "Messages that this service's group has not committed; every member reports the same.",
            ["topic"],
            registry=registry,
        )
        self.dead_letters = Counter(
            "taxostream_dead_letters_total",
            "Messages sent to dead-letters.",
            ["reason"],
            registry=registry,
        )
        self.model = Gauge(
            "taxostream_model_info", "1 for the version in use.", ["version"], registry=registry
        )
        self.model_age = Gauge(
            "taxostream_model_age_seconds",
            "Time since the version in use was made.",
            ["version"],
            registry=registry,
        )
        self.model_loads = Counter(
            "taxostream_model_loads_total",
            "Versions that were loaded, or refused as damaged.",
            ["outcome"],
            registry=registry,
        )


class ClassifierMetrics:
    """What the classifier adds."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.results = Counter(
            "taxostream_results_total",
            "Results that the bus acknowledged.",
            ["status"],
            registry=registry,
        )
        self.categories = Counter(
            "taxostream_category_results_total",
            f"Results by top-level category; past {MOST_CATEGORY_SERIES}, as {OTHER_CATEGORIES}.",
            ["category"],
            registry=registry,
        )
        self.latency = BatchHistogram(
            "taxostream_result_latency_seconds",
            "From a page's time on the bus to the acknowledgement of its result.",
            _SECONDS,
            registry,
        )
        self.confidence = BatchHistogram(
            "taxostream_result_confidence", "The confidence of results.", _TENTHS, registry
        )
