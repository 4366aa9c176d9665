"""The `taxostream` command.

Each module holds one command or group and imports what is heavy inside its functions, so that
`--help` is quick. To add one, give it a line in `_app`.
"""

import os
import sys
from typing import Annotated

import typer

from taxostream.errors import InputError, TaxostreamError
from taxostream_services.cli import (
    adjust,
    check,
    classify,
    demo,
    evaluate,
    feedback,
    incidents,
    init,
    models,
    replay,
    run,
    send,
    status,
    tail,
    taxonomy,
    train,
    up,
)
from taxostream_services.cli.terminal import note


def main() -> None:
    """Exit with 0 for success, 2 for bad input or usage, 130 on Ctrl-C and 1 for the rest."""
    try:
        _app()(prog_name="taxostream")
    except SystemExit as end:
        if end.code == 130:
            os._exit(130)  # without waiting for threads that are in the middle of a kernel
        raise
    except TaxostreamError as error:
        note(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except OSError as error:
        note(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        # Python would flush again what a full disk refused, and wait for a thread that reads stdin.
        os._exit(1)


def _app() -> typer.Typer:
    app = typer.Typer(
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_taxostream)
    app.command()(demo.demo)
    app.command()(check.check)
    app.command()(train.train)
    app.command()(adjust.adjust)
    app.command()(classify.classify)
    app.command()(evaluate.evaluate)
    app.command()(replay.replay)
    app.command()(init.init)
    app.command()(up.up)
    app.command()(status.status)
    app.command()(tail.tail)
    app.add_typer(run.app, name="run")
    app.add_typer(send.app, name="send")
    app.add_typer(models.app, name="models")
    app.add_typer(taxonomy.app, name="taxonomy")
    app.add_typer(feedback.app, name="feedback")
    app.add_typer(incidents.app, name="incidents")
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print("taxostream", version("taxostream"))
        raise typer.Exit


def _taxostream(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Label web pages with categories from a topic taxonomy. Start with `taxostream demo`."""
