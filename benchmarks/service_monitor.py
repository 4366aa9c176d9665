"""The section of `service.py` on the monitor: how fast it works off a backlog of audits."""

import time
from itertools import cycle, islice

import datasets
from measuring import TAXOSTREAM, cpu_seconds, table
from msgspec.structs import replace
from service_setup import Installation

from taxostream import codec
from taxostream.bus import Message
from taxostream.progress import silent
from taxostream.taxonomy import Taxonomy
from taxostream_services.operations.incidents import latest_summary
from taxostream_services.seeding import initialise

AUDITS = 100_000


def catch_up(name: str, audits: int) -> list[str]:
    """Test pages over and over, under new ids. The start and the seed corpus are not timed."""
    train, test = datasets.load(name)
    numbered = enumerate(islice(cycle(test), audits))
    sent = [Message(codec.encode(replace(page, id=f"audit-{at}"))) for at, page in numbered]
    with Installation("kafka-python") as site:
        taxonomy = Taxonomy.from_labels(page.label for page in train)
        initialise(site.bus, site.registry, train, taxonomy, progress=silent)

        def has_caught_up() -> bool:
            summary = latest_summary(site.registry)
            return bool(summary) and summary.position == site.bus.end_offsets("feedback")[0]

        with site.running([*TAXOSTREAM, "run", "monitor"]) as pid:
            site.wait(has_caught_up)
            wall, cpu = time.perf_counter(), cpu_seconds(pid)
            site.bus.send("feedback", sent)
            site.wait(has_caught_up)
            wall, cpu = time.perf_counter() - wall, cpu_seconds(pid) - cpu
    return [f"`{name}`", f"{audits / wall:,.0f}", f"{audits / cpu:,.0f}"]


def monitor(scale: float) -> list[list[str]]:
    audits = int(scale * AUDITS)
    rows = [catch_up(name, audits) for name in ("dmoz", "directory-large")]
    print(f"The monitor on kafka-python, from sending {audits:,} audits to their summary.\n")
    print(table(["set", "audits a second", "per CPU second"], rows), flush=True)
    return []
