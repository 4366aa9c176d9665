"""The catalogue of metrics: one class for what every service has, and one for each service."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from taxostream_services.runtime.health import Health

MOST_CATEGORY_SERIES = 100
OTHER_CATEGORIES = "(other)"

Series = Mapping[str, float] | Mapping[tuple[str, ...], float]
"""Values by their one label, or by all of their labels."""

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
        new = np.searchsorted(np.sort(array), self._bounds, side="right")
        self._state = counts + new, total + float(array.sum())

    def collect(self) -> Iterator[HistogramMetricFamily]:
        counts, total = self._state
        bounds = map(floatToGoString, self._bounds)
        buckets = list(zip(bounds, counts.tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._help, buckets=buckets, sum_value=total)


class SetGauge(Collector):
    """A set of series that is replaced as a whole: none lingers, and no scrape sees half."""

    def __init__(
        self, name: str, help: str, labels: Sequence[str], registry: CollectorRegistry
    ) -> None:
        self._name, self._help, self._labels = name, help, labels
        self._read: Callable[[], Series] = dict
        registry.register(self)

    def replace(self, values: Series) -> None:
        self.follow(lambda: values)

    def follow(self, read: Callable[[], Series]) -> None:
        """Have each scrape call `read`."""
        self._read = read

    def collect(self) -> Iterator[GaugeMetricFamily]:
        family = GaugeMetricFamily(self._name, self._help, labels=self._labels)
        for key, value in self._read().items():
            family.add_metric([key] if isinstance(key, str) else key, value)
        yield family


class ServiceMetrics:
    """What every service exports."""

    def __init__(self, health: Health) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        SetGauge(
            "taxostream_check_ok",
            "1 while a part that /readyz checks is well, else 0.",
            ["check"],
            registry,
        ).follow(lambda: {part: not fault for part, fault in health.faults().items()})
        self.lag = Gauge(
            "taxostream_consumer_lag_messages",
            "Messages that this service has yet to handle. Classifiers each report their group's.",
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
        self.reviews = Counter(
            "taxostream_reviews_total", "Pages sent to review.", ["picked"], registry=registry
        )


class MonitorMetrics:
    """What the monitor adds. Series by category are those of the worst categories."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.labels = Counter(
            "taxostream_feedback_labels_total",
            "Labels taken in; a repeat is not.",
            ["kind"],
            registry=registry,
        )
        self.withdrawn = Counter(
            "taxostream_feedback_withdrawn_total",
            "Labels that were replaced or retracted.",
            registry=registry,
        )
        self.accuracy = Gauge(
            "taxostream_audit_accuracy_ratio",
            "Of the latest thousand audits; NaN with none.",
            registry=registry,
        )
        self.categories = Gauge(
            "taxostream_categories",
            "Categories by whether they have enough audits.",
            ["audits"],
            registry=registry,
        )
        self.wanted = Gauge(
            "taxostream_audits_wanted",
            "The audits that categories without enough still lack.",
            registry=registry,
        )
        by_category = partial(SetGauge, labels=["category"], registry=registry)
        self.recall = by_category("taxostream_category_recall_ratio", "On the latest audits.")
        self.baseline = by_category(
            "taxostream_category_baseline_recall_ratio", "The recall that counts as usual."
        )
        self.support = by_category("taxostream_category_audits", "The audits behind the recall.")
        self.ambiguity = by_category(
            "taxostream_category_ambiguity", "P_AB + P_BA with the most confused partner."
        )
        self.drifting = by_category(
            "taxostream_category_drifting", "1 for a category with an open incident."
        )
        self.open = Gauge(
            "taxostream_open_incidents", "Incidents that are open.", ["signal"], registry=registry
        )
        self.opened = Counter(
            "taxostream_incidents_total",
            "Incidents that were opened.",
            ["signal"],
            registry=registry,
        )


class AdjusterMetrics:
    """What the adjuster adds."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.leading = Gauge(
            "taxostream_adjuster_leading",
            "1 while this adjuster holds the lease.",
            registry=registry,
        )
        self.runs = Counter(
            "taxostream_adjuster_runs_total",
            "Runs that ended in a decision.",
            ["trigger"],
            registry=registry,
        )
        self.run_seconds = Gauge(
            "taxostream_adjuster_last_run_seconds", "How long the last run took.", registry=registry
        )
        self.decisions = Counter(
            "taxostream_gate_decisions_total",
            "What became of candidates.",
            ["outcome"],
            registry=registry,
        )
        self.paused = Gauge(
            "taxostream_publishing_paused",
            "1 from a rollback until `models resume`.",
            registry=registry,
        )
        self.held = SetGauge(
            "taxostream_held_candidate_info",
            "1 while a candidate awaits an operator.",
            ["version", "categories", "sources"],
            registry=registry,
        )


class ConsoleMetrics:
    """What the console adds. `route` is one of its own paths, never one that a client made up."""

    def __init__(self, registry: CollectorRegistry) -> None:
        self.requests = Counter(
            "taxostream_http_requests_total",
            "Requests that were answered.",
            ["route", "code"],
            registry=registry,
        )
        self.seconds = Histogram(
            "taxostream_http_request_duration_seconds",
            "From a request's headers to its answer.",
            ["route"],
            buckets=(0.001, 0.0025, *_SECONDS[:11]),
            registry=registry,
        )
        self.labels = Counter(
            "taxostream_console_labels_total",
            "Labels sent to feedback, from the label page or the API.",
            ["via", "kind"],
            registry=registry,
        )
