"""`taxostream run`: one service, until SIGTERM or Ctrl-C."""

from importlib import import_module
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.summaries import show_decision
from taxostream_services.cli.terminal import say, write_json

if TYPE_CHECKING:
    from taxostream_services.settings import Settings

app = typer.Typer(help="Run one service until it is stopped.", no_args_is_help=True)


@app.command()
@with_settings("min_confidence", "top", "explain", "metrics_host", "metrics_port")
def classifier(
    settings: "Settings",
    workers: Annotated[
        int, typer.Option(metavar="N", min=1, max=256, help="Processes, each for one core.")
    ] = 1,
) -> None:
    """Classify `pages` into `results`. Run several to share the work."""
    if workers == 1:
        _serve("classifier", settings)
    else:
        from taxostream_services.runtime.supervisor import supervise

        supervise(settings, ["classifier"] * workers)


@app.command()
@with_settings("metrics_host", "metrics_port")
def monitor(settings: "Settings") -> None:
    """Score audits on `feedback`, and open incidents on `drift`."""
    _serve("monitor", settings)


@app.command()
@with_settings("metrics_host", "metrics_port")
def adjuster(
    settings: "Settings",
    once: Annotated[
        bool, typer.Option("--once", help="Run now, here or in the leading adjuster, and exit.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Learn from `feedback`, and publish the candidates that pass the gate."""
    from taxostream_services.adjuster import adjust_once
    from taxostream_services.runtime.service import Service, run_as_process

    def run_and_report(service: Service) -> None:
        decision = adjust_once(service)
        if as_json:
            write_json({"decision": decision})
        elif decision:
            show_decision(decision)
        else:
            say("There is nothing new to learn from.")

    if once:
        run_as_process("adjuster", settings, run_and_report)
    else:
        _serve("adjuster", settings)


@app.command()
@with_settings(
    "console_host", "console_port", "min_confidence", "top", "explain", "metrics_host",
    "metrics_port",
)  # fmt: skip
def console(settings: "Settings") -> None:
    """Serve the web console, `POST /v1/classify` and `POST /v1/feedback`."""
    _serve("console", settings)


@app.command(hidden=True)
def supervised(name: str) -> None:
    """One service as a child of `up`."""
    from taxostream_services.runtime.supervisor import inherited_settings

    _serve(name, inherited_settings())


def _serve(name: str, settings: "Settings") -> None:
    from taxostream_services.runtime.service import run_as_process

    run_as_process(
        name, settings, getattr(import_module(f"taxostream_services.{name}"), f"run_{name}")
    )
