"""What a running service has around its loop."""

import contextlib
import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Self, TypeVar

from taxostream.bus import Batch, Message
from taxostream.errors import InputError, TaxostreamError
from taxostream_services.runtime.compiling import announce_compiling
from taxostream_services.runtime.endpoints import serving_endpoints
from taxostream_services.runtime.health import Health
from taxostream_services.runtime.logs import start_logging
from taxostream_services.runtime.metrics import ServiceMetrics
from taxostream_services.runtime.stop import Stop, StoppedError
from taxostream_services.settings import Settings

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS = 0.2
_CHECK_SECONDS = 1.0
_SILENCE_SECONDS = 5.0
_LONGEST_PAUSE = 5.0


class Service:
    """The bus, registry, metrics, health and stop flag of one service. Leaving it stops it."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        """Also the name of its consumer group."""
        self.settings = settings
        self.bus = settings.open_bus()
        self.registry = settings.open_registry()
        self.stop = Stop()
        self.health = Health()
        self.metrics = ServiceMetrics(self.health)
        self.followed: int | None = None
        """Of a service that follows `feedback`, the next offset that it has to handle."""
        self._threads: list[threading.Thread] = []

    def __enter__(self) -> Self:
        self.check("bus", lambda: self.bus.end_offsets("pages"))
        self.check("registry", self.registry.state)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        self.stop.request()
        for thread in self._threads:
            thread.join(0.5)  # one that waits for a server, or compiles, is left behind
        self.bus.close()
        self.registry.close()
        return kind is StoppedError

    def every(self, seconds: float, task: Callable[[], object]) -> None:
        """Run `task` on its own thread, now and after each pause, until the service stops."""

        def repeat() -> None:
            with contextlib.suppress(StoppedError):
                while True:
                    try:
                        task()
                    except TaxostreamError as error:
                        log.debug("%s", error)  # an outage is reported once, by its check
                    except Exception:
                        if not self.stop.requested():
                            log.exception("a background task failed, and will run again")
                        self.stop.sleep(_LONGEST_PAUSE)
                    self.stop.sleep(seconds)

        self._threads.append(threading.Thread(target=repeat, daemon=True))
        self._threads[-1].start()

    def require(self, part: str) -> None:
        """Make `/readyz` fail until, and unless, `health.well(part)` is the latest word."""
        self.health.expect(part)

    def check(self, part: str, probe: Callable[[], object]) -> None:
        """Make `/readyz` fail while `probe`, called every second, raises or hangs."""

        def ask() -> None:
            try:
                probe()
            except TaxostreamError as error:
                if not self.stop.requested():
                    self.health.failing(part, error)
            else:
                self.health.well(part, _SILENCE_SECONDS)

        self.require(part)
        self.every(_CHECK_SECONDS, ask)

    def export_lag(self, topic: str, measure: Callable[[], int | None]) -> None:
        """Keep the lag on `topic` among the metrics. It goes on growing while the loop is stuck."""

        def export() -> None:
            if (lag := measure()) is not None:
                self.metrics.lag.labels(topic).set(lag)

        self.every(2 * _CHECK_SECONDS, export)

    def persist(self, part: str, action: Callable[[], T]) -> T:
        """Call `action` until the bus or registry lets it succeed; meanwhile `part` is not ready.

        `InputError`, which no wait would cure, is raised, and `StoppedError` on a stop.
        """
        pause = 0.1
        while True:
            try:
                outcome = action()
            except InputError:
                raise
            except TaxostreamError as error:
                self.health.failing(part, f"{error} (trying again)")
            else:
                self.health.well(part)
                return outcome
            self.stop.sleep(pause)
            pause = min(2 * pause, _LONGEST_PAUSE)

    def send(self, topic: str, messages: Sequence[Message]) -> None:
        """Return once the bus has acknowledged every message, however long it is away."""
        self.persist("sending", lambda: self.bus.send(topic, messages))

    def batches(self, topic: str) -> Iterator[Batch]:
        """This member's share of `topic`, through any outage, until the service stops."""
        self.export_lag(topic, lambda: self.bus.lag(topic, self.name))
        with self.persist("reading", lambda: self.bus.consume(topic, self.name)) as consumer:
            while not self.stop.requested():
                if records := self.persist("reading", lambda: consumer.poll(_POLL_SECONDS)):
                    yield Batch(records, lambda: self.persist("reading", consumer.commit))


def run_as_process(name: str, settings: Settings, loop: Callable[[Service], None]) -> None:
    """Run a service's loop with logs, signals and HTTP endpoints, until it is stopped."""
    start_logging(name, settings.log_level)
    announce_compiling(log.info)
    service = Service(name, settings)
    service.stop.on_signals()
    host, port = settings.metrics_host, settings.metrics_port
    with service, serving_endpoints(name, host, port, service.metrics.registry, service.health):
        loop(service)
    log.info("stopped")
