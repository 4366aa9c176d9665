"""What bad input costs, in CPU time: `python benchmarks/faults_input.py`.

Each message is handled as the classifier and the monitor handle it, at the size of the largest
event and at a tenth of that. Then input past each limit is tried under a cap on memory and time.
"""

import gzip
import resource
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from measuring import table

import taxostream
from taxostream import InputError, Page, Taxonomy, codec, limits
from taxostream.bus import Message, Record, open_bus
from taxostream.drift.monitor import Monitor
from taxostream.feedback.events import TaxonomyChange
from taxostream.feedback.tables import Tables
from taxostream_services.classifier.messages import read_pages
from taxostream_services.sample import sample_pages

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
from faults import bad_input

CAP_BYTES, CAP_SECONDS = 1 << 30, 20
MODEL = taxostream.train(sample_pages(400, 1))


def milliseconds(call: Callable[[], object]) -> float:
    began = time.process_time()
    call()
    return 1000 * (time.process_time() - began)


def as_page(message: bytes) -> float:
    def classify() -> object:
        return codec.encode(MODEL.classify(read_pages([Record(message)])[1]))

    return milliseconds(classify)


def as_feedback(message: bytes) -> float:
    with closing(Tables()) as tables:
        monitor = Monitor(tables)
        monitor.observe([Record(codec.encode(TaxonomyChange(MODEL.taxonomy.to_json())))], MODEL, 0)
        return milliseconds(lambda: monitor.observe([Record(message, offset=1)], MODEL, 0))


def costs() -> str:
    rows = []
    for name, make in (bad_input.FORGIVEN | bad_input.REFUSED | bad_input.EITHER).items():
        messages = [make(bad_input.LARGE // share) for share in (100, 10, 1)]
        best = [min(how(m) for _ in range(3)) for how in (as_page, as_feedback) for m in messages]
        rows.append([name, *(f"{each:.1f}" for each in best)])
    odd = [*bad_input.small(), *bad_input.tagged()]
    worst = [f"{max(min(how(m), how(m)) for m in odd):.1f}" for how in (as_page, as_feedback)]
    rows.append([f"the worst of {len(odd)} small ones", worst[0], "", "", worst[1], "", ""])
    sizes = ("84 kB", "840 kB", "8 MiB")
    return table(["ms", *(f"{t}, {size}" for t in ("pages", "feedback") for size in sizes)], rows)


def past_limits(folder: Path) -> str:
    bomb = folder / "bomb.gz"
    bomb.write_bytes(gzip.compress(b'{"text": "') + gzip.compress(b"a" * (64 << 20)) * 24)
    huge = bad_input.page(text=bad_input.repeated(b"a", 10 * limits.EVENT_BYTES))
    wide = {"categories": [{"id": str(n), "name": "n"} for n in range(limits.TAXONOMY_SIZE + 1)]}
    bus = open_bus(None, folder)
    trials = {
        "an event of 80 MiB, read": partial(codec.decode, huge, Page),
        "an event of 80 MiB, sent": partial(bus.send, "pages", [Message(huge)]),
        "a gzipped line of 1.5 GiB, as pages": lambda: list(taxostream.read_pages(bomb)),
        "the same, as a taxonomy": partial(taxostream.read_taxonomy, bomb),
        "a path of a million levels": partial(Taxonomy.from_labels, [["a"] * 1_000_000]),
        "one category too many": partial(Taxonomy.from_json, wide),
        "a label of a million characters": partial(MODEL.taxonomy.resolve, "a" * 1_000_000),
    }
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + CAP_BYTES, resource.RLIM_INFINITY))
    rows = []
    for name, trial in trials.items():
        signal.setitimer(signal.ITIMER_PROF, CAP_SECONDS)  # which ends the process
        began, said = time.process_time(), "**not refused**"
        try:
            trial()
        except InputError as error:
            said = str(error).replace(f"{folder}/", "")
        short = said if len(said) < 130 else f"{said[:40]}…{said[-60:]}"
        rows.append([name, f"{1000 * (time.process_time() - began):.0f}", short])
    signal.setitimer(signal.ITIMER_PROF, 0)
    return table(["past a limit", "ms", "answer"], rows)


if __name__ == "__main__":
    MODEL.warm()
    print(costs())
    with tempfile.TemporaryDirectory() as scratch:
        print(past_limits(Path(scratch)))
