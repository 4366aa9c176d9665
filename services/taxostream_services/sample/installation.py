"""All three services on the sample, as threads over an embedded bus in a temporary folder."""

import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from taxostream import Model, Page, Result, Taxonomy, codec
from taxostream.bus import Bus
from taxostream.drift.summary import Summary
from taxostream.errors import TaxostreamError
from taxostream.feedback.events import Feedback
from taxostream.progress import silent
from taxostream.registry import Registry
from taxostream_services.adjuster import run_adjuster
from taxostream_services.classifier import run_classifier
from taxostream_services.monitor import run_monitor
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.topics import send_events
from taxostream_services.runtime.service import Service
from taxostream_services.sample import sample_pages
from taxostream_services.sample.phrases import CATEGORIES
from taxostream_services.seeding import initialise
from taxostream_services.settings import Settings

T = TypeVar("T")

_SEED_PAGES = 1_200
_PATIENCE_SECONDS = 180


@dataclass
class Installation:
    """Reaches the services only as any user would: through the bus and the registry."""

    bus: Bus
    registry: Registry
    first: Model
    services: list[Future[None]]

    def classify(self, pages: list[Page]) -> list[Result]:
        results: dict[str | int, Result] = {}
        with self.bus.read("results", self.bus.end_offsets("results")) as reader:
            send_events(self.bus, "pages", [Page(page.id, text=page.text) for page in pages])

            def complete() -> bool:
                for record in reader.poll(0.1):
                    result = codec.decode(record.value, Result)
                    results[result.id] = result
                return all(page.id in results for page in pages)

            self.wait(complete)
        return [results[page.id] for page in pages]

    def audit(self, pages: list[Page]) -> Summary:
        """Send the pages' labels, and return the monitor's summary once it has read them."""
        send_events(self.bus, "feedback", [Feedback.of(page, source="desk") for page in pages])
        end = self.bus.end_offsets("feedback")[0]

        def caught_up() -> Summary | None:
            summary = latest_summary(self.registry)
            return summary if summary and summary.position >= end else None

        return self.wait(caught_up)

    def wait(self, condition: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (found := condition()):
            for service in self.services:
                if service.done():
                    raise TaxostreamError(f"a service of the demo ended: {service.exception()}")
            if time.monotonic() > deadline:
                raise TaxostreamError("the demo's services stopped answering")
            time.sleep(0.05)
        return found


@contextmanager
def temporary_installation() -> Iterator[Installation]:
    loops = {"classifier": run_classifier, "monitor": run_monitor, "adjuster": run_adjuster}
    with ExitStack() as stack:
        home = stack.enter_context(tempfile.TemporaryDirectory(prefix="taxostream-demo-"))
        settings = Settings(home=Path(home), explain=True, adjust_cooldown=0, search_seconds=10)
        bus = stack.enter_context(settings.open_bus())
        registry = stack.enter_context(settings.open_registry())
        pages, taxonomy = sample_pages(_SEED_PAGES, 1), Taxonomy.from_labels(CATEGORIES)
        first = initialise(bus, registry, pages, taxonomy, progress=silent).model
        assert first
        services = [stack.enter_context(Service(name, settings)) for name in loops]
        pool = stack.enter_context(ThreadPoolExecutor(len(loops)))
        for service in services:
            stack.callback(service.stop.request)
        running = [pool.submit(loops[service.name], service) for service in services]
        yield Installation(bus, registry, first, running)
