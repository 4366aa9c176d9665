"""The classifier and the monitor on real Kafka and on the embedded bus. Prints Markdown.

    deploy/local/with-services uv run python benchmarks/service.py [--only SECTION]

The broker and the benchmark share the machine with the service.
"""

import argparse
import gc
import os
import re
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from itertools import chain
from pathlib import Path
from statistics import median
from typing import NamedTuple

import datasets
import numpy as np
from measuring import cpu_seconds, table, target, targets
from service_monitor import monitor
from service_setup import CLASSIFIER, Installation, messages

import taxostream
from taxostream import Model, Page, Result, codec
from taxostream.bus import Message

LOOPS = [sys.executable, str(Path(__file__).resolve().with_name("service_loops.py"))]
BARE = "bare loop, kafka-python"
CLIENTS = {"kafka-python": "kafka-python", "confluent-kafka": "confluent", "embedded": None}
BACKLOG = {"kafka-python": 400_000, "confluent": 1_000_000, None: 1_000_000}
PAGES_A_SECOND = 1000
SCRAPE_SECONDS = 15
SETTLING_SECONDS, SWAP_SECONDS, SWAPS = 2, 2, 3


class Drained(NamedTuple):
    per_second: float
    per_cpu_second: float
    metrics_share: float | None


def drain(client: str | None, command: Sequence[str], model: Model, sent: list[Message]) -> Drained:
    """Work off a backlog. The first tenth, which includes starting and joining, is not timed."""
    with Installation(client) as site:
        site.publish(model)
        site.bus.send("pages", sent)
        samples, is_metered = [], command[-1] == "metered"
        with site.running(command) as pid:

            def is_done() -> bool:
                count = site.results()
                if count >= len(sent) / 10:
                    samples.append((count, time.perf_counter(), cpu_seconds(pid)))
                return count >= len(sent)

            site.wait(is_done)
            count, wall, cpu = np.subtract(samples[-1], samples[0])
            if not is_metered:
                return Drained(count / wall, count / cpu, None)
            for _ in range(50):
                site.wait(site.metrics)
            scrape = (cpu_seconds(pid) - samples[-1][2]) / 50
        counting = float(re.search(r"^counting (.+)", site.log.read_text(), re.M)[1])
        share = counting / len(sent) * count / cpu + scrape / SCRAPE_SECONDS * wall / cpu
        return Drained(count / wall, count / cpu, share)


def throughput(model: Model, pages: list[Page], scale: float, rounds: int) -> list[list[str]]:
    sent = messages(pages, int(scale * max(BACKLOG.values())))
    loops = {BARE: ("kafka-python", [*LOOPS, "bare"])}
    loops |= {name: (client, [*LOOPS, "metered"]) for name, client in CLIENTS.items()}
    for name in ("kafka-python", "embedded"):
        loops[f"{name}, `--workers 2`"] = (CLIENTS[name], [*CLASSIFIER, "--workers", "2"])
    drain("confluent", CLASSIFIER, model, sent)  # The broker compiles its own hot paths first.
    runs = {name: [] for name in loops}
    for _ in range(rounds):
        for name, (client, command) in loops.items():
            runs[name].append(drain(client, command, model, sent[: int(scale * BACKLOG[client])]))
            print(name, runs[name][-1], file=sys.stderr)
    best = {name: max(found) for name, found in runs.items()}
    rows = [
        [name, f"{wall:,.0f}", f"{cpu:,.0f}", "" if share is None else f"{share:.1%}"]
        for name, (wall, cpu, share) in best.items()
    ]
    size = np.mean([len(message.value) for message in sent])
    print(
        f"Pages of {size:.0f} bytes; the best of {rounds}. Metrics are the counting of results and "
        f"a scrape every {SCRAPE_SECONDS} s, as a share of the service's CPU time.\n"
    )
    print(table(["loop", "pages a second", "per CPU second", "metrics"], rows), flush=True)
    bare, default, confluent = (best[name] for name in (BARE, "kafka-python", "confluent-kafka"))
    return [
        row
        for at, unit in enumerate(("a second", "per CPU second"))
        for row in (
            target(f"service over bare loop, {unit}", default[at] / bare[at], "{:.0%}", "≥", 0.7),
            target(
                f"confluent-kafka over kafka-python, {unit}",
                *(confluent[at] / default[at], "{:.2f}×", "≥", 3),
            ),
        )
    ]


def send_steadily(site: Installation, sent: list[Message], due: np.ndarray) -> None:
    done = 0
    while done < len(sent):
        time.sleep(max(0, due[done] - time.perf_counter()))
        upto = int(np.searchsorted(due, time.perf_counter()))
        site.bus.send("pages", sent[done:upto])
        done = upto


def stream(client: str | None, model: Model, pages: list[Page], seconds: float) -> list[float]:
    """Milliseconds: median, 99th percentile, the same during swaps, and publish to first result.

    A page's time runs from when it was due to be sent until its result has been read, so a slow
    sender cannot hide a wait.
    """
    swapping = SETTLING_SECONDS + seconds
    sent = messages(pages, int(PAGES_A_SECOND * (swapping + SWAPS * SWAP_SECONDS)))
    arrived, firsts = np.full(len(sent), np.nan), {}
    later = [datetime.now(UTC) + timedelta(minutes=1 + swap) for swap in range(SWAPS)]
    versions = [model.with_lineage(model.manifest.lineage, moment) for moment in later]
    with Installation(client) as site, ThreadPoolExecutor(2) as pool:
        for version in (*versions, model):  # Stored now, so that later only the pointer moves.
            site.publish(version)
        site.bus.send("pages", sent[:1])

        def swap(start: float) -> list[float]:
            moments = []
            for number, version in enumerate(versions):
                time.sleep(max(0, start + number * SWAP_SECONDS - time.perf_counter()))
                moments.append(site.publish(version))
            return moments

        def has_all() -> bool:
            records, now = reader.poll(0.2), time.perf_counter()
            for record in records:
                result = codec.decoder(Result).decode(record.value)
                arrived[int(result.id)] = now
                firsts.setdefault(result.model, now)
            return not np.isnan(arrived).any()

        with site.running():
            site.wait(site.results)
            with site.bus.read("results", site.bus.end_offsets("results")) as reader:
                due = time.perf_counter() + np.arange(len(sent)) / PAGES_A_SECOND
                sending = pool.submit(send_steadily, site, sent, due)
                published = pool.submit(swap, due[0] + swapping)
                site.wait(has_all, pause=0)
                sending.result()
    marks = [int(PAGES_A_SECOND * moment) for moment in (SETTLING_SECONDS, swapping)]
    _, steady, swaps = np.split(arrived - due, marks)
    moments = zip(versions, published.result(), strict=True)
    wait = median(firsts.get(version.version, np.inf) - moment for version, moment in moments)
    found = [*np.percentile(steady, [50, 99]), np.percentile(swaps, 99), wait]
    return [1000 * figure for figure in found]


def latency(model: Model, pages: list[Page], seconds: float) -> list[list[str]]:
    found = {name: stream(client, model, pages, seconds) for name, client in CLIENTS.items()}
    header = ["bus", "median", "99th percentile", "the same, during swaps", "publish to result"]
    print(f"From event to result at {PAGES_A_SECOND:,} pages a second, for {seconds:g} s.\n")
    print(table(header, [[name, *(f"{ms:,.1f} ms" for ms in row)] for name, row in found.items()]))
    return [
        target(f"event to result, 99th percentile, {name}", row[1], "{:.1f} ms", "≤", 50)
        for name, row in found.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=("throughput", "latency", "monitor"))
    parser.add_argument("--model", help="a model of `directory`; by default one is trained")
    parser.add_argument("--scale", type=float, default=1, help="of the pages sent; less is a trial")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    if not os.environ.get("TAXOSTREAM_BUS") or not os.environ.get("TAXOSTREAM_REGISTRY"):
        sys.exit("it needs Kafka and Redis; run it under deploy/local/with-services")
    train, pages = datasets.load("directory")
    model = taxostream.load(options.model) if options.model else taxostream.train(train)
    model.warm()  # Compiles here, and not in a service that is being waited for.
    gc.disable()  # A pause of this process would be counted as the service's.
    sections = {
        "throughput": lambda: throughput(model, pages, options.scale, options.rounds),
        "latency": lambda: latency(model, pages, 12 * options.scale),
        "monitor": lambda: monitor(options.scale),
    }
    found = [measure() for name, measure in sections.items() if options.only in (None, name)]
    if rows := list(chain(*found)):
        print(targets(rows))


if __name__ == "__main__":
    main()
