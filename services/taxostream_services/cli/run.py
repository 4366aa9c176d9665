"""`taxostream run`: one service, until SIGTERM or Ctrl-C."""

from typing import TYPE_CHECKING

import typer

from taxostream_services.cli.options import with_settings

if TYPE_CHECKING:
    from taxostream_services.settings import Settings

app = typer.Typer(help="Run one service until it is stopped.", no_args_is_help=True)


@app.command()
@with_settings("min_confidence", "top", "explain", "metrics_host", "metrics_port")
def classifier(settings: "Settings") -> None:
    """Classify `pages` into `results`. Run several to share the work."""
    from taxostream_services.classifier import run_classifier
    from taxostream_services.runtime.service import run_as_process

    run_as_process("classifier", settings, run_classifier)
