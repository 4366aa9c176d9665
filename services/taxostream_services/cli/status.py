"""`taxostream status`."""

from typing import TYPE_CHECKING

import typer

from taxostream.reports.words import counted
from taxostream_services.cli.incidents import what_happened
from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.terminal import note, table, write_json

if TYPE_CHECKING:
    from taxostream_services.operations.status import Status
    from taxostream_services.settings import Settings

_MOST_INCIDENTS = 8


@with_settings()
def status(settings: "Settings", as_json: AsJson = False) -> None:
    """Say how things are: the serving version, lag, incidents and the labels wanted.

    The exit is 1 if the bus or the registry could not be asked.
    """
    from taxostream_services.operations.status import status

    with settings.open_bus() as bus, settings.open_registry() as registry:
        found = status(bus, registry)
    if as_json:
        write_json(found)
    else:
        table(_rows(found))
    for fault in found.faults:
        note(f"error: {fault}")
    if found.faults:
        raise typer.Exit(1)


def _rows(found: "Status") -> list[tuple[str, str]]:
    from taxostream.feedback.events import timestamp
    from taxostream.reports.loop_words import behind

    def waiting(service: str, what: str) -> str:
        return (
            f"{counted(found.lag[service], what)} waiting"
            if service in found.lag
            else "lag unknown"
        )

    serving = "unknown" if found.faults else "none; run `taxostream init`"
    if found.serving:
        serving = f"{found.serving}, since {timestamp(found.since or 0)}"
    adjuster = (
        "training" if found.adjusting else "idle" if found.adjuster_running else "not running"
    )
    if found.paused:
        adjuster += "; publishing is paused until `taxostream models resume`"
    quality: str = found.quality
    if found.accuracy is not None:
        quality += f"; {found.accuracy:.1%} right on the latest of {counted(found.audits, 'audit')}"
    running = "running" if found.monitor_running else "not running, so what follows may be old"
    rows = [
        ("Serving", serving),
        ("Classifier", waiting("classifier", "page")),
        ("Monitor", f"{running}; {waiting('monitor', 'event')}"),
        ("Adjuster", adjuster),
        ("Quality", quality),
    ]
    if found.categories is not None:
        labels = f"enough for {found.categories_judged:,} of {found.categories:,} categories"
        rows.append(
            ("Labels", f"{labels}; {counted(found.labels_wanted or 0, 'more audit')} wanted")
        )
    rows += [("Incident", f"{i.id}  {what_happened(i)}") for i in found.incidents[:_MOST_INCIDENTS]]
    if more := found.incidents[_MOST_INCIDENTS:]:
        rows.append(("", f"and {len(more):,} more; see `taxostream incidents list`"))
    if not found.incidents and not found.faults:
        rows.append(("Incidents", "none open"))
    if held := found.held:
        rows += [("Held", f"{held.version}: {held.reason}"), ("", behind(held))]
        rows.append(("", f"`taxostream models publish {held.version}` serves it"))
    elif last := found.last_decision:
        rows.append(("Last run", f"{timestamp(last.at)} {last.outcome}: {last.reason}"))
    if found.reviews is not None:
        sent = f"{counted(found.reviews, 'page')} to review, {found.dead_letters:,} to dead-letters"
        rows.append(("So far", sent))
    return rows
