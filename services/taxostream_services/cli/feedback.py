"""`taxostream feedback`."""

from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream.errors import InputError
from taxostream.reports.words import counted
from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.terminal import note, say, write, write_json

if TYPE_CHECKING:
    from taxostream_services.settings import Settings

app = typer.Typer(help="Export the corpus, or retract labels.", no_args_is_help=True)

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


@app.command()
@with_settings()
def export(
    settings: "Settings",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write here, and not to stdout.")
    ] = None,
) -> None:
    """Write each page under its latest label, as JSON Lines that `train` reads."""
    from taxostream import codec
    from taxostream.atomic import write_atomically
    from taxostream_services.operations import labels
    from taxostream_services.operations.topics import open_corpus

    with settings.open_bus() as bus, open_corpus(settings, bus) as corpus:
        lines = (codec.encode(page) + b"\n" for page in labels.export(corpus))
        if out:
            write_atomically(out, content := b"".join(lines))
            note(f"Wrote {counted(len(content.splitlines()), 'page')} to {out}.")
        while some := b"".join(islice(lines, 100)):
            write(some)


@app.command()
@with_settings()
def retract(
    settings: "Settings",
    id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="The latest label of this page.")
    ] = None,
    source: Annotated[
        str | None, typer.Option(metavar="NAME", help="Every label from this source.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="Only those that arrived since: 2027-01-02T10:15 (UTC unless it says), "
            "seconds since the epoch, or an age such as 90m, 6h or 2d.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Withdraw labels. Each page goes back to the label that it had before, if any."""
    from taxostream.feedback.events import Retraction
    from taxostream_services.operations import labels
    from taxostream_services.operations.topics import open_corpus
    from taxostream_services.versions import description_of

    if id is None and source is None:
        raise InputError("say which labels to retract, with --id or --source")
    retraction = Retraction(id, source, None if since is None else _moment(since))
    with (
        settings.open_bus() as bus,
        settings.open_registry() as registry,
        open_corpus(settings, bus) as corpus,
    ):
        through = -1
        if serving := registry.state().serving:
            lineage = description_of(registry.describe(serving)).lineage
            through = lineage.through(corpus.tables.topic)
        found = labels.retract(bus, corpus, retraction)
    learnt = sum(label.offset <= through for label in found)
    if as_json:
        write_json({"retracted": len(found), "learnt": learnt})
        return
    say(f"Retracted {counted(len(found), 'label')}.")
    if learnt:
        say(
            f"The serving version has learnt from {learnt:,} of them. The adjuster will make a "
            "candidate without them; `taxostream models rollback` acts at once."
        )


def _moment(text: str) -> float:
    """Seconds since the epoch."""
    number, unit = text[:-1], text[-1:]
    try:
        if unit in _UNITS and number.isdecimal():
            return datetime.now(UTC).timestamp() - int(number) * _UNITS[unit]
        # Eight digits are a date. A year alone, taken for seconds, would retract everything.
        if text == "0" or (text.replace(".", "", 1).isdecimal() and 1e8 <= float(text) < 1e11):
            return float(text)
        moment = datetime.fromisoformat(text)
    except (ValueError, OverflowError):
        raise InputError(
            f"--since {text}: write a time as 2027-01-02T10:15, or an age as 90m, 6h or 2d"
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
