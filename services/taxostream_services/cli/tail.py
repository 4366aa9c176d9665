"""`taxostream tail`."""

import math
import time
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream.errors import TaxostreamError
from taxostream.reports.words import counted
from taxostream_services.cli.options import with_settings
from taxostream_services.cli.terminal import note, write

if TYPE_CHECKING:
    from taxostream.bus import Record
    from taxostream_services.settings import Settings


@with_settings()
def tail(
    settings: "Settings",
    topic: Annotated[
        str,
        typer.Argument(
            metavar="TOPIC", help="pages, results, feedback, review, drift or dead-letters."
        ),
    ],
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the oldest event kept.")
    ] = False,
    count: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="Stop after N events.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(metavar="S", min=0, help="Stop S seconds after starting.")
    ] = None,
) -> None:
    """Print a topic's events as JSON lines, as they arrive.

    With --from-start, the timeout never cuts short the events that were already there.
    """
    wanted = math.inf if count is None else count
    shown = 0
    with settings.open_bus() as bus:
        ends = bus.end_offsets(topic)
        backlog = {part: end for part, end in ends.items() if from_start and end}
        started = last_event = time.monotonic()

        def is_over() -> bool:
            now = time.monotonic()
            # Expiry can empty a partition, and then its end is never reached.
            is_catching_up = backlog and now - last_event < settings.bus_timeout
            return timeout is not None and now - started >= timeout and not is_catching_up

        with bus.read(topic, None if from_start else ends) as reader:
            while shown < wanted and not is_over():
                records = reader.poll(0.2)
                for record in records:
                    if record.offset + 1 >= backlog.get(record.partition, math.inf):
                        del backlog[record.partition]
                if records:
                    records = records if count is None else records[: count - shown]
                    write(b"".join(map(_line, records)))
                    shown += len(records)
                    last_event = time.monotonic()
        if count is not None and shown < count:
            note(f"{counted(shown, 'event')} of {count:,} arrived in time.")
        if shown < wanted and not bus.healthy():
            raise TaxostreamError("the bus stopped answering, so events may be missing; try again")


def _line(record: "Record") -> bytes:
    """The event on one line. What is not JSON comes as `{"unreadable": "..."}`."""
    import msgspec

    from taxostream import codec

    try:
        record.value.decode()
        return msgspec.json.format(record.value, indent=-1) + b"\n"
    except codec.REFUSALS:
        return codec.encode({"unreadable": record.value.decode(errors="replace")}) + b"\n"
