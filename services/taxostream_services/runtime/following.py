"""Following `feedback` and `drift` into local tables, through any outage."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path

from taxostream.bus import Record
from taxostream.errors import TaxostreamError
from taxostream.feedback.events import Incident
from taxostream_services.operations.topics import incidents_in, local_folder, read_to_end
from taxostream_services.runtime.service import Service

_POLL_SECONDS = 0.3
_IDENTITY_SECONDS = 5.0
_PART = "feedback"


def keep_following(
    service: Service, session: Callable[[Path], None], *, patient: bool = True
) -> None:
    """Run `session` with the folder for local state until the stop, afresh after each fault.

    Unless `patient`, a fault is raised.
    """

    def lag() -> int | None:
        at = service.followed
        return None if at is None else max(0, service.bus.end_offsets("feedback")[0] - at)

    service.require(_PART)
    service.export_lag("feedback", lag)
    while not service.stop.requested():
        try:
            session(local_folder(service.settings, service.bus))
        except TaxostreamError as error:
            if not patient:
                raise
            service.health.failing(_PART, f"{error} (trying again)")
            service.stop.sleep(1)


def news(
    service: Service, folder: Path, start: int, deleted: Callable[[], bool] = lambda: False
) -> Iterator[tuple[list[Record], list[Incident]]]:
    """First all of `drift`; then, a few times a second, what is new on `feedback` and `drift`.

    It ends on a stop, once the tables are `deleted`, and when `folder` is deleted or belongs to a
    topic that is gone.
    """
    bus, service.followed = service.bus, start
    past = [record for records in read_to_end(bus, "drift") for record in records]
    yield [], incidents_in(past)
    checked = time.monotonic()
    with (
        bus.read("feedback", {0: start}) as feedback,
        bus.read("drift", {0: past[-1].offset + 1} if past else None) as drift,
    ):
        while not (service.stop.requested() or deleted()):
            records = feedback.poll(_POLL_SECONDS)
            yield records, incidents_in(drift.poll(0.01))
            if records:
                service.followed = records[-1].offset + 1
            service.health.well(_PART)
            if time.monotonic() - checked > _IDENTITY_SECONDS:
                checked = time.monotonic()
                if local_folder(service.settings, bus) != folder or not folder.exists():
                    return
