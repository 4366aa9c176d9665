"""From publishing a version to its first result, under steady traffic, counting pages in and out.

    deploy/local/with-services python benchmarks/loop_swap.py [--seeds 20]

Each seed trains one version on `dmoz`. The classifier is a process of its own. Without
`with-services` it runs on the embedded bus and registry.
"""

import argparse
import os
import secrets
import subprocess
import sys
import tempfile
import time
from itertools import count
from statistics import median

from datasets import path

import taxostream
from taxostream import Page, Result, codec
from taxostream_services.operations.topics import send_events
from taxostream_services.settings import load_settings
from taxostream_services.versions import store_model

BATCH = 50
PATIENCE_SECONDS = 120


def measure(bus, registry, models, pages):
    """The seconds that each swap took, the pages sent, and how many of them got no result."""
    ids, sent, answered, delays = count(1), set(), set(), []
    with bus.read("results") as reader:

        def read():
            results = [codec.decode(record.value, Result) for record in reader.poll(0.02)]
            answered.update(result.id for result in results)
            return {result.model for result in results}

        for model in models:
            began = time.monotonic()
            store_model(registry, model, "file")
            registry.publish(model.version, registry.state())
            while model.version not in read():
                if time.monotonic() - began > PATIENCE_SECONDS:
                    sys.exit(f"version {model.version} gave no result")
                batch = [
                    Page(id := next(ids), text=pages[id % len(pages)].text) for _ in range(BATCH)
                ]
                send_events(bus, "pages", batch)
                sent.update(page.id for page in batch)
            delays.append(time.monotonic() - began)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while sent - answered and time.monotonic() < deadline:
            read()
    return delays[1:], len(sent), len(sent - answered)  # the first was the classifier's start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    given = parser.parse_args()
    pages = taxostream.read_pages(path("dmoz", "train"))
    models = [taxostream.train(pages, seed=seed) for seed in range(given.seeds + 1)]
    with tempfile.TemporaryDirectory() as home:
        os.environ["TAXOSTREAM_HOME"], os.environ["TAXOSTREAM_LOG_LEVEL"] = home, "warning"
        os.environ["TAXOSTREAM_PREFIX"] = f"swap-{secrets.token_hex(4)}."
        settings = load_settings()
        command = [sys.executable, "-m", "taxostream_services", "run", "classifier"]
        with settings.open_bus() as bus, settings.open_registry() as registry:
            bus.ensure_topics()
            with subprocess.Popen(command) as classifier:
                try:
                    delays, sent, lost = measure(bus, registry, models, pages)
                finally:
                    classifier.terminate()
    print(f"{len(delays)} swaps: median {median(delays):.2f} s, slowest {max(delays):.2f} s")
    print(f"{sent:,} pages sent, {lost:,} lost")


if __name__ == "__main__":
    main()
