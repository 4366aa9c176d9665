"""Arguments and flags that several commands share, and how they are read."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from taxostream.errors import InputError

if TYPE_CHECKING:
    from taxostream.files import Columns
    from taxostream.files.source import Origin

Data = Annotated[
    list[Path],
    typer.Argument(
        metavar="DATA",
        help="Labelled pages: JSON Lines, CSV, TSV, xlsx or fastText; - is stdin.",
    ),
]
PagesFile = Annotated[Path, typer.Argument(metavar="FILE", help="Pages; - is stdin.")]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that `train` wrote.")]
TaxonomyFile = Annotated[
    Path | None,
    typer.Option("--taxonomy", metavar="FILE", help="The categories; else the labels imply them."),
]
ColumnFlags = Annotated[
    list[str] | None,
    typer.Option(
        "--column",
        metavar="FIELD=NAME",
        help="Read a field (id, title, text, html, url, ts, label) from the column or key NAME. "
        "Repeat `label=` for one column a level, or `text=` to join columns.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Report as JSON.")]
Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The same seed, the same model.")
]

MIN_CONFIDENCE = typer.Option(
    metavar="P", min=0, max=1, help="Back off to the deepest category that is this certain."
)
TOP = typer.Option(metavar="K", min=0, help="Add alternatives: the K best categories.")
EXPLAIN = typer.Option(
    "--explain/--no-explain", help="Add the route and the words that decided each step."
)


def _known_learner(name: str) -> str:
    from taxostream.model.learners import NAMES

    if name not in NAMES:
        raise typer.BadParameter(f"{name!r} is not one of {', '.join(NAMES)}")
    return name


Learner = Annotated[
    str, typer.Option(metavar="NAME", callback=_known_learner, help="What learns at each node.")
]

_SETTINGS_FLAGS: dict[str, Any] = {
    "home": Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Local state.  [default: .taxostream]")
    ],
    "bus": Annotated[
        str | None, typer.Option(metavar="URL", help="kafka://host:9092; else in the home folder.")
    ],
    "registry": Annotated[
        str | None,
        typer.Option(metavar="URL", help="redis://host:6379/0; else in the home folder."),
    ],
    "config": Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings.  [default: taxostream.toml]")
    ],
    "metrics_host": Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Where metrics and health are served.")
    ],
    "metrics_port": Annotated[
        int | None, typer.Option(metavar="PORT", help="Their port; 0 picks a free one.")
    ],
    "console_host": Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Where the console listens; loopback needs no token."),
    ],
    "console_port": Annotated[
        int | None, typer.Option(metavar="PORT", help="Its port; 0 picks one.  [default: 8470]")
    ],
    "min_confidence": Annotated[float | None, MIN_CONFIDENCE],
    "top": Annotated[int | None, TOP],
    "explain": Annotated[bool | None, EXPLAIN],
}


def with_settings(
    *more: str, stores: bool = True
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Fill a command's first parameter with the `Settings`, and give it the flags that set them.

    Those are `--config`, the settings in `more` and, with `stores`, `--home`, `--bus` and
    `--registry`.
    """
    names = [*more, *(("home", "bus", "registry") if stores else ()), "config"]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            from taxostream_services.settings import load_settings

            command(load_settings(**{name: given.pop(name) for name in names}), **given)

        parameters = list(inspect.signature(command).parameters.values())[1:] + [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_SETTINGS_FLAGS[name]
            )
            for name in names
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        del run.__wrapped__
        return run

    return decorate


def columns_of(flags: list[str] | None) -> "Columns":
    """What the `--column` flags say."""
    columns: dict[str, list[str]] = {}
    for flag in flags or ():
        field, _, name = flag.partition("=")
        if not name.strip():
            raise InputError(f"--column {flag}: write it as FIELD=NAME, such as text=Description")
        columns.setdefault(field.strip().lower(), []).append(name)
    return columns


def origin_of(path: Path) -> "Origin":
    """The file, or stdin for `-`."""
    return sys.stdin.buffer if str(path) == "-" else path


def check_output(path: Path, inputs: Iterable[Path | None]) -> None:
    """Raise InputError now, before any long work, if `path` cannot or should not be written."""
    import tempfile

    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path}: it is not a regular file; name a file to write")
        if path.exists() and any(i and i.exists() and path.samefile(i) for i in inputs):
            raise InputError(f"{path}: it is also an input; name another file to write")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror}") from None
