"""The monitor: audits in, incidents and a summary out."""

import logging
import time
from contextlib import closing, suppress
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from taxostream import Model
from taxostream.drift.monitor import Monitor
from taxostream.drift.summary import summarise
from taxostream.errors import TaxostreamError
from taxostream.feedback.tables import Tables
from taxostream_services.monitor.tally import Tally
from taxostream_services.operations.incidents import SUMMARY
from taxostream_services.operations.topics import send_events
from taxostream_services.runtime.following import keep_following, news
from taxostream_services.runtime.service import Service
from taxostream_services.runtime.serving import ServingModel

log = logging.getLogger(__name__)

_PULSE_SECONDS = 5.0


def run_monitor(service: Service) -> None:
    """Watch until the service stops. After a crash an incident's event may be sent twice."""
    models, tally = ServingModel(service), Tally(service.metrics)

    def watch(folder: Path) -> None:
        with closing(Tables(folder, "monitor")) as tables:
            try:
                lock = FileLock(folder / "monitor.lock").acquire(timeout=0)
            except Timeout:
                raise TaxostreamError("another monitor is using this home folder") from None
            with lock:
                monitor, reporter = Monitor(tables), _Reporter(service, tally)
                start = monitor.corpus.position
                for records, incidents in news(service, folder, start, tables.deleted):
                    model = models.current()
                    monitor.absorb(incidents)
                    tally.count(monitor.observe(records, model, time.time()))
                    _announce(service, monitor, tally)
                    reporter.report(monitor, model, changed=bool(records or incidents))

    keep_following(service, watch)


def _announce(service: Service, monitor: Monitor, tally: Tally) -> None:
    if events := monitor.unsent():
        send_events(service.bus, "drift", events)
        monitor.mark_sent()
        tally.announced(events)
    for event in events:
        log.log(
            logging.WARNING if event.state == "opened" else logging.INFO,
            "incident %s %s: %s of %s, %.2f before and %.2f on %d labels",
            *(event.id, event.state, event.signal, ", ".join(event.categories)),
            *(event.before, event.after, event.labels),
            extra={"incident": event.id, "state": event.state, "categories": event.categories},
        )


class _Reporter:
    """Writes the summary soon after a change, in a tenth of the time at most, and as a pulse."""

    def __init__(self, service: Service, tally: Tally) -> None:
        self._service, self._tally = service, tally
        self._changed, self._earliest = True, 0.0

    def report(self, monitor: Monitor, model: Model, *, changed: bool) -> None:
        self._changed |= changed
        began = time.monotonic()
        if began < self._earliest + (0 if self._changed else _PULSE_SECONDS):
            return
        summary = summarise(monitor, model.version, list(model.tree.leaves), time.time())
        self._changed = False
        self._earliest = began + min(15, max(0.5, 10 * (time.monotonic() - began)))
        self._tally.show(summary)
        with suppress(TaxostreamError):  # incidents need no registry, and its check reports it
            self._service.registry.put_document(SUMMARY, msgspec.to_builtins(summary))
