"""Timing calls and processes, on Linux."""

import gc
import os
import select
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from taxostream import Page

CORES = sorted(os.sched_getaffinity(0))
TAXOSTREAM = [sys.executable, "-m", "taxostream_services"]


class Usage(NamedTuple):
    cpu: float
    wall: float
    megabytes: float
    output: str
    failure: str | None


def megabytes(pid: int, field: str = "VmHWM") -> float:
    """A process's peak memory, or with `VmRSS` its present. `ru_maxrss` includes its parent's."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith(field):
            return int(line.split()[1]) * 1024 / 1e6
    return 0.0


def cpu_seconds(pid: int) -> float:
    """Of a process and its living children."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    children = map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split())
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK") + sum(map(cpu_seconds, children))


def run(
    command: Sequence[object],
    *,
    cores: Sequence[int] = CORES,
    variables: Mapping[str, str] = {},
    seconds: float = 600,
    most_megabytes: float = float("inf"),
) -> Usage:
    """Run a command on `cores`, and end it past either cap. `output` is the end of its stdout."""
    pinned = ["taskset", "-c", ",".join(map(str, cores)), *map(str, command)]
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start, peak, failure = time.perf_counter(), 0.0, None
        process = subprocess.Popen(
            pinned, stdin=subprocess.DEVNULL, stdout=out, stderr=errors, env=os.environ | variables
        )
        ended = os.pidfd_open(process.pid)
        while not select.select([ended], [], [], 0.05)[0]:
            peak = max(peak, megabytes(process.pid))
            if peak > most_megabytes:
                failure = f"over {most_megabytes / 1000:g} GB"
            elif time.perf_counter() - start > seconds:
                failure = f"over {seconds:g} s"
            if failure:
                process.kill()
        wall = time.perf_counter() - start
        os.close(ended)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and not failure:
            last = _end(errors).strip().rpartition("\n")[2]
            failure = f"exit {process.returncode}: {last[:200]}"
        return Usage(used.ru_utime + used.ru_stime, wall, peak, _end(out), failure)


def _end(file) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - 10_000))
    return file.read().decode(errors="replace")


def rate(call: Callable[[list[Page]], object], pages: list[Page], patience: float = 3) -> float:
    """Pages per CPU second: the best of five passes, or of fewer once `patience` seconds are spent.

    Each pass gets new strings without labels, so nothing that Python caches on them carries over.
    """
    encoded = msgspec.json.encode([msgspec.structs.replace(page, label=None) for page in pages])
    times: list[float] = []
    while len(times) < 2 or (len(times) < 5 and sum(times) < patience):
        fresh = msgspec.json.decode(encoded, type=list[Page])
        gc.collect()
        start = time.process_time()
        call(fresh)
        times.append(time.process_time() - start)
    return len(pages) / min(times)


def thinned(pages: list[Page], most: int | None) -> list[Page]:
    """At most `most` pages, evenly spread."""
    return pages[:: -(-len(pages) // most)] if most else pages


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def target(what: str, value: float, form: str, sign: str, bound: float) -> list[str]:
    """A row of the table of targets. `form` formats both figures."""
    met = {"≥": value >= bound, "≤": value <= bound, ">": value > bound, "<": value < bound}[sign]
    return [what, form.format(value), f"{sign} {form.format(bound)}", "yes" if met else "**no**"]


def targets(rows: Iterable[Sequence[str]]) -> str:
    return table(["what", "measured", "target", "met"], rows)
