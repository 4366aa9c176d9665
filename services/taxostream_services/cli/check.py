"""`taxostream check`."""

import typer

from taxostream.reports.words import counted
from taxostream_services.cli.options import (
    AsJson,
    ColumnFlags,
    Data,
    TaxonomyFile,
    columns_of,
    origin_of,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.terminal import say, write_json


def check(
    data: Data, taxonomy: TaxonomyFile = None, column: ColumnFlags = None, as_json: AsJson = False
) -> None:
    """List every problem in training data, with file and line.

    Errors make the exit code 2. Notices are worth a look, and do not.
    """
    from taxostream import files

    with showing_progress() as progress:
        progress("Checking", 0, None)
        problems = files.check(map(origin_of, data), taxonomy, columns=columns_of(column))
    errors = sum(problem.severity == "error" for problem in problems)
    notices = len(problems) - errors
    if as_json:
        write_json({"errors": errors, "notices": notices, "problems": problems})
    else:
        say(*(f"{problem.severity}: {problem}" for problem in problems))
        say(f"{counted(errors, 'error')}, {counted(notices, 'notice')}.")
    if errors:
        raise typer.Exit(2)
