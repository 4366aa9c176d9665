"""How fast the console and the HTTP API answer, beside a classifier and a monitor.

    python benchmarks/console.py [SET]

It sets up an embedded installation with two versions, thousands of audits, an incident and a review
queue. Times are a client's, over one kept connection on loopback.
"""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlencode

import datasets
import numpy as np
from measuring import TAXOSTREAM, table, target, targets
from msgspec.structs import replace

from taxostream import Page, Taxonomy, codec
from taxostream.feedback.events import Feedback
from taxostream.model.manifest import Lineage
from taxostream.progress import silent
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.operations.topics import send_events
from taxostream_services.seeding import initialise
from taxostream_services.settings import Settings
from taxostream_services.versions import store_model

REQUESTS = 10_000
VIEWS = 10
SUMMARY_SECONDS = 2.1
"""After this pause the console reads the monitor's summary again, which is a page's worst case."""


def until(condition: Callable[[], object]) -> object:
    deadline = time.monotonic() + 600
    while not (found := condition()):
        if time.monotonic() > deadline:
            sys.exit("the services did not get ready")
        time.sleep(0.2)
    return found


@contextmanager
def running(name: str, home: Path) -> Iterator[Path]:
    """Start a service, and give its log."""
    log = home / f"{name}.log"
    variables = {k: v for k, v in os.environ.items() if not k.startswith("TAXOSTREAM_")}
    settings = {"METRICS_PORT": "0", "CONSOLE_PORT": "0", "HOME": str(home)}
    variables |= {f"TAXOSTREAM_{key}": value for key, value in settings.items()}
    command = [*TAXOSTREAM, "run", name]
    with log.open("wb") as file, subprocess.Popen(command, stderr=file, env=variables) as process:
        try:
            yield log
        finally:
            process.terminate()


class Client(HTTPConnection):
    def ask(self, path: str, body: bytes | None = None) -> tuple[float, str]:
        """Milliseconds, and the answer."""
        start = time.perf_counter()
        self.request("POST" if body else "GET", path, body, {"Cookie": "taxostream_labeller=a"})
        answer = self.getresponse()
        text = answer.read()
        spent = 1000 * (time.perf_counter() - start)
        if answer.status >= 400:
            sys.exit(f"{path}: {answer.status}")
        return spent, text.decode()


def measure(client: Client, paths: dict[str, str], category: str, pages: list[Page]) -> None:
    bodies = [codec.encode(Page(page.id, page.title, page.text, url=page.url)) for page in pages]
    times = [client.ask("/v1/classify", bodies[n % len(bodies)])[0] for n in range(REQUESTS)]
    batch = b"[" + b",".join(bodies[:1000]) + b"]"
    batches = [client.ask("/v1/classify", batch)[0] for _ in range(VIEWS)]

    def label() -> float:
        offset = re.findall(r'"offset" value="(\d+)', client.ask("/label")[1])[0]
        form = urlencode({"offset": offset, "category": category}).encode()
        return client.ask("/label", form)[0] + client.ask("/label")[0]

    trial = urlencode({"content": pages[0].text}).encode()
    views = {name: lambda p=path: client.ask(p)[0] for name, path in paths.items()}
    views["try a page"] = lambda: client.ask("/try", trial)[0]
    views["send a label, get the next page"] = label
    found = {}
    for name, view in views.items():
        time.sleep(SUMMARY_SECONDS)
        found[name] = [view() for _ in range(VIEWS)]
    found |= {"classify one page": times, f"classify {len(bodies[:1000]):,} pages": batches}
    rows = ([name, f"{np.median(ms):.1f}", f"{max(ms):.1f}"] for name, ms in found.items())
    print(table(["request", "median, ms", "slowest, ms"], rows))
    slowest = max(max(found[name]) for name in views)
    one = target("one short page, 99th percentile", np.percentile(times, 99), "{:.2f} ms", "≤", 5)
    print(targets([one, target("the slowest console page", slowest, "{:.0f} ms", "≤", 200)]))


def main(name: str = "directory-large") -> None:
    train, test = datasets.load(name)
    random.Random(0).shuffle(test)
    audits, stream = test[: len(test) * 3 // 4], test[len(test) * 3 // 4 :]
    taxonomy = Taxonomy.from_labels(page.label for page in train)
    largest = Counter(taxonomy.resolve(page.label) for page in audits).most_common(1)[0][0]
    audits += [replace(page, id=f"wrong-{page.id}", label=largest) for page in stream[:100]]
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        bus = stack.enter_context(Settings(home=home).open_bus())
        registry = stack.enter_context(Settings(home=home).open_registry())
        first = initialise(bus, registry, train, taxonomy, progress=silent).model
        second = first.with_lineage(Lineage(first.version, first.manifest.lineage.trained_through))
        store_model(registry, second, "file")
        registry.publish(second.version, registry.state())
        send_events(bus, "feedback", [Feedback.of(page) for page in audits])
        send_events(bus, "pages", stream)
        *_, log = (
            stack.enter_context(running(service, home))
            for service in ("classifier", "monitor", "console")
        )
        end = bus.end_offsets("feedback")[0]
        until(lambda: (summary := latest_summary(registry)) and summary.position >= end)
        entry = until(lambda: re.search(r'.*"console on.*\n', log.read_text()))
        client = stack.enter_context(closing(Client("127.0.0.1", json.loads(entry[0])["port"])))
        until(lambda: 'id="choose"' in client.ask("/label")[1])
        until(lambda: "<tbody>" in client.ask("/taxonomy")[1])
        client.ask("/try", b"content=<p>warm")  # waits for kernels that are still compiling
        time.sleep(SUMMARY_SECONDS)
        widest = max(taxonomy.index, key=lambda id: len(taxonomy.children(id)))
        paths = {
            "overview": "/",
            "taxonomy": "/taxonomy",
            'taxonomy, searching for "e"': "/taxonomy?q=e",
            "taxonomy, weakest first": "/taxonomy?weakest=1",
            "the widest category": f"/category?{urlencode({'id': widest})}",
            "incidents": "/incidents",
            "an incident": f"/incident?id={latest_summary(registry).incidents[0].id}",
            "versions": "/versions",
            "the version before": f"/version?id={first.version}",
            "the review queue": "/label",
            'type-ahead for "e"': "/label/search?q=e",
        }
        measure(client, paths, largest, stream)


if __name__ == "__main__":
    main(*sys.argv[1:])
