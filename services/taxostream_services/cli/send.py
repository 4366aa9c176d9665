"""`taxostream send`."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from taxostream import limits
from taxostream.errors import InputError, TaxostreamError
from taxostream.reports.words import counted
from taxostream_services.cli.options import (
    AsJson,
    ColumnFlags,
    PagesFile,
    columns_of,
    origin_of,
    with_settings,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.terminal import note, say, write_json

if TYPE_CHECKING:
    from taxostream.files.json_pages import P
    from taxostream_services.settings import Settings

app = typer.Typer(help="Put a file's pages or labels on the bus.", no_args_is_help=True)


@app.command()
@with_settings()
def pages(
    settings: "Settings", file: PagesFile, column: ColumnFlags = None, as_json: AsJson = False
) -> None:
    """Send pages to be classified. A page without an id gets a hash of its content."""
    from taxostream.events import Page

    def unlabelled(page: Page) -> Page:
        page.label = None
        return page

    _send(settings, "pages", file, column, as_json, Page, unlabelled)


@app.command()
@with_settings()
def feedback(
    settings: "Settings",
    file: PagesFile,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who labelled the rows that do not say.")
    ] = None,
    kind: Annotated[
        Literal["audit", "correction"] | None,
        typer.Option(help="For every row. A correction trains but does not estimate recall."),
    ] = None,
    column: ColumnFlags = None,
    as_json: AsJson = False,
) -> None:
    """Send labelled pages to be learnt from. For a page on `review`, id and label are enough."""
    from taxostream.feedback.events import Feedback, checked
    from taxostream_services.operations.labels import Reviews, filled, needs_content
    from taxostream_services.operations.topics import open_tables

    with ExitStack() as stack:

        @cache
        def reviews() -> Reviews:
            bus = stack.enter_context(settings.open_bus())
            found = Reviews(stack.enter_context(open_tables(settings, bus)))
            found.catch_up(bus)
            return found

        def completed(event: Feedback) -> Feedback:
            event.source = event.source or source
            event.kind = kind or event.kind
            return checked(filled(event, reviews()) if needs_content(event) else event)

        _send(settings, "feedback", file, column, as_json, Feedback, completed)


def _send(
    settings: "Settings",
    topic: str,
    file: Path,
    column: list[str] | None,
    as_json: bool,
    kind: "type[P]",
    prepare: "Callable[[P], P]",
) -> None:
    """Send what can be read, name each record that cannot, and then exit with 2 if any."""
    from taxostream import codec
    from taxostream.bus import Message
    from taxostream.files import Problem, read_batches
    from taxostream_services.cli.reading import Notices

    def message(record: "P") -> Message:
        value = codec.encode(prepare(record))
        key = str(record.id).encode(errors="replace")
        if len(value) + len(key) > limits.EVENT_BYTES:
            raise InputError(codec.TOO_LONG)
        return Message(value, key)

    sent = refused = 0
    batches = read_batches(
        origin_of(file),
        kind,
        columns=columns_of(column),
        to_classify=topic == "pages",
        numbered=False,
        notify=Notices(),
    )
    with settings.open_bus() as bus, showing_progress() as progress:
        try:
            for batch in batches:
                messages, problems = [], list(batch.problems)
                for line, record in zip(batch.lines, batch.records, strict=True):
                    try:
                        if not isinstance(record, Problem):
                            messages.append(message(record))
                    except InputError as error:
                        problems.append(Problem(batch.file, line, str(error)))
                for problem in sorted(problems, key=lambda problem: problem.line or 0):
                    note(f"error: {problem}")
                bus.send(topic, messages)
                sent += len(messages)
                refused += len(problems)
                progress("Sending", sent, None)
        except TaxostreamError:
            if sent:
                note(f"{sent:,} were sent before this error:")
            raise
    if as_json:
        write_json({"topic": topic, "sent": sent, "refused": refused})
    else:
        rest = f"; {refused:,} refused" if refused else ""
        say(f"Sent {counted(sent, 'event')} to {topic}{rest}.")
    if refused:
        raise typer.Exit(2)
