"""`taxostream classify`."""

import sys
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from taxostream.cores import usable_cores
from taxostream.errors import InputError
from taxostream.progress import silent
from taxostream.reports.words import counted
from taxostream_services.cli.options import (
    ColumnFlags,
    ModelFile,
    PagesFile,
    columns_of,
    origin_of,
    with_settings,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.terminal import note, write

if TYPE_CHECKING:
    from concurrent.futures import Future

    from taxostream_services.settings import Settings

T = TypeVar("T")

_MOST_THREADS = 4
"""Reading and writing hold the GIL, so more threads would only hold more batches."""


@with_settings("min_confidence", "top", "explain", stores=False)
def classify(
    settings: "Settings",
    model_file: ModelFile,
    file: PagesFile = Path("-"),
    format: Annotated[Literal["jsonl", "csv"], typer.Option(help="Of the results.")] = "jsonl",
    column: ColumnFlags = None,
) -> None:
    """Write one result a page, in input order.

    A record that cannot be read gets a result with the status `error`, and the exit code is 2.
    """
    import msgspec

    import taxostream
    from taxostream import files
    from taxostream.events import Page, Result
    from taxostream_services.cli.reading import Notices
    from taxostream_services.runtime.collector import calm_collector
    from taxostream_services.runtime.compiling import announce_compiling

    announce_compiling(note)
    model = taxostream.load(model_file)
    calm_collector()
    encode = files.format_csv if format == "csv" else msgspec.json.Encoder().encode_lines
    header = files.CSV_HEADER if format == "csv" else b""
    done, unread, first = 0, 0, None

    def failed(problem: files.Problem) -> Result:
        id = str(problem.line) if problem.id in (None, "") else problem.id
        reason = f"line {problem.line}: {problem.reason}"
        return Result(id, "error", None, [], [], 0.0, model.version, reason)

    def answer(batch: files.Batch[Page]) -> tuple[files.Batch[Page], bytes]:
        results = model.classify(
            batch.pages,
            min_confidence=settings.min_confidence,
            top=settings.top,
            explain=settings.explain,
        )
        return batch, encode(batch.merge(results, failed))

    def deliver(answered: tuple[files.Batch[Page], bytes]) -> None:
        nonlocal header, done, unread, first
        batch, lines = answered
        write(header + lines)
        header = b""
        done += len(batch.records)
        unread += len(batch.problems)
        first = first or next(iter(batch.problems), None)
        progress("Classifying", done, None)

    origin = origin_of(file)
    is_typed = origin is sys.stdin.buffer and sys.stdin.isatty()
    if is_typed:
        note('Type one page a line, such as {"text": "Third round scores"}. Ctrl-D ends.')
    batches = files.read_batches(
        origin, Page, columns=columns_of(column), to_classify=True, notify=Notices()
    )
    # A bar would draw over results, or over a pager that shows them.
    is_quiet = (
        is_typed or (sys.stderr.isatty() and not sys.stdout.seekable()) or sys.stdout.isatty()
    )
    with nullcontext(silent) if is_quiet else showing_progress() as progress:
        _overlap(batches, answer, deliver)
    write(header)
    if unread:
        raise InputError(f"{first} ({counted(unread, 'record')} of {done:,} could not be read)")


def _overlap(
    items: Iterable[T],
    work: Callable[[T], tuple[T, bytes]],
    deliver: Callable[[tuple[T, bytes]], None],
) -> None:
    """Work on several items at once, and deliver each in order without waiting for the next."""
    from concurrent.futures import ThreadPoolExecutor

    def step(item: T, before: "Future[None] | None") -> None:
        outcome = work(item)
        if before:
            before.result()
        deliver(outcome)

    threads = min(usable_cores(), _MOST_THREADS)
    pending: deque[Future[None]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            pending.append(pool.submit(step, item, pending[-1] if pending else None))
            while pending and (len(pending) > threads or pending[0].done()):
                pending.popleft().result()
        if pending:
            pending[-1].result()
