"""`taxostream incidents`."""

from typing import TYPE_CHECKING, Annotated

import typer

from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.terminal import say, table, write_json

if TYPE_CHECKING:
    from taxostream.feedback.events import Incident
    from taxostream_services.settings import Settings

app = typer.Typer(help="See the monitor's incidents, or close one.", no_args_is_help=True)


@app.command("list")
@with_settings()
def list_incidents(settings: "Settings", as_json: AsJson = False) -> None:
    """List the latest incident of each category, open or closed."""
    from taxostream_services.operations.incidents import known_incidents, latest_summary

    with settings.open_bus() as bus, settings.open_registry() as registry:
        incidents = known_incidents(bus, latest_summary(registry))
    if as_json:
        write_json({"incidents": incidents})
    elif incidents:
        rows = [(i.id, i.ts, i.reason or "open", what_happened(i)) for i in incidents]
        table(rows, ["id", "time", "state", "what"])
    else:
        say("There has been no incident.")


@app.command()
@with_settings()
def close(
    settings: "Settings",
    id: Annotated[str, typer.Argument(metavar="ID", help="As `incidents list` shows it.")],
    as_json: AsJson = False,
) -> None:
    """Close an incident, and accept the present recall of its categories as their norm."""
    from taxostream_services.operations.incidents import close_incident

    with settings.open_bus() as bus, settings.open_registry() as registry:
        incident = close_incident(bus, registry, id)
    if as_json:
        write_json(incident)
    else:
        say(f"Closed incident {incident.id}: {what_happened(incident)}.")


def what_happened(incident: "Incident") -> str:
    from taxostream.reports.loop_words import incident_in_words

    return incident_in_words(incident, incident.categories)
