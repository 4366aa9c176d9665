"""`taxostream classify`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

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
    from taxostream_services.settings import Settings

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
    from taxostream_services.cli.overlap import overlap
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

    def answer(batch: files.Batch[Page]) -> bytes:
        results = model.classify(
            batch.pages,
            min_confidence=settings.min_confidence,
            top=settings.top,
            explain=settings.explain,
        )
        return encode(batch.merge(results, failed))

    def deliver(batch: files.Batch[Page], lines: bytes) -> None:
        nonlocal header, done, unread, first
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
        overlap(batches, answer, deliver, min(usable_cores(), _MOST_THREADS))
    write(header)
    if unread:
        raise InputError(f"{first} ({counted(unread, 'record')} of {done:,} could not be read)")
