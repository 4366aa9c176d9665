"""`taxostream taxonomy`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from taxostream.errors import InputError
from taxostream.reports.words import counted
from taxostream_services.cli.options import AsJson, with_settings
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.summaries import show_moves
from taxostream_services.cli.terminal import say, table, write, write_json

if TYPE_CHECKING:
    from taxostream import Model, Taxonomy
    from taxostream_services.operations.editing import Effect
    from taxostream_services.settings import Settings

Node = TypeVar("Node")

app = typer.Typer(help="Look at a taxonomy, or change the one in use.", no_args_is_help=True)


@app.command()
@with_settings()
def show(
    settings: "Settings",
    file: Annotated[
        Path | None,
        typer.Argument(
            metavar="FILE|MODEL", help="A taxonomy file or a model; by default the serving version."
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Draw a taxonomy. For a model, also its routing tree and the moves that made it.

    What --json writes reads back as the same taxonomy.
    """
    import taxostream
    from taxostream import files
    from taxostream_services.cli.reading import read_given_taxonomy

    if file is None:
        from taxostream_services.operations.rollout import NOTHING_SERVES
        from taxostream_services.versions import fetch_model

        with settings.open_registry() as registry:
            if (version := registry.state().serving) is None:
                raise InputError(f"{NOTHING_SERVES}, or name a taxonomy file or a model")
            _show_model(fetch_model(registry, version), as_json)
    elif _is_model(file):
        _show_model(taxostream.load(file), as_json)
    elif as_json:
        write(files.format_taxonomy(read_given_taxonomy(file).taxonomy))
    else:
        taxonomy = read_given_taxonomy(file).taxonomy
        say(*_taxonomy_lines(taxonomy), "", counted(len(taxonomy), "category", "categories") + ".")


@app.command()
@with_settings()
def apply(
    settings: "Settings",
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The edited taxonomy.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the difference.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show what an edited taxonomy changes, and publish a version that follows it."""
    from taxostream_services.cli.reading import read_given_taxonomy
    from taxostream_services.operations import editing
    from taxostream_services.operations.topics import open_corpus

    given, version = read_given_taxonomy(file), None
    with (
        settings.open_bus() as bus,
        settings.open_registry() as registry,
        open_corpus(settings, bus) as corpus,
    ):
        taxonomy, effects = editing.plan(corpus, given)
        if not as_json:
            _show_effects(effects)
        if not dry_run:
            with showing_progress() as progress:
                version = editing.apply(settings, bus, registry, corpus, taxonomy, progress)
    if as_json:
        write_json({"changes": effects, "version": version})
    else:
        say(f"Version {version} serves this taxonomy." if version else "Nothing was changed.")


def _show_effects(effects: "list[Effect]") -> None:
    if not effects:
        say("No category is added, renamed, moved, merged or retired.")
        return
    fates = {"added": "brought back", "merged": "follow", "retired": "set aside"}
    rows = [
        (
            e.kind,
            e.id,
            " > ".join(e.before) or "-",
            " > ".join(e.after) or "-",
            f"{e.labels:,} {fates.get(e.kind, 'kept')}" if e.labels else "none",
        )
        for e in effects
    ]
    table(rows, ["change", "id", "before", "after", "stored labels"])


def _is_model(file: Path) -> bool:
    """A model starts with the length of its JSON header, as eight bytes."""
    if not file.is_file():
        return False
    with file.open("rb") as content:
        return content.read(9)[4:] == b"\0\0\0\0{"


def _show_model(model: "Model", as_json: bool) -> None:
    taxonomy, tree = model.taxonomy, model.tree
    if as_json:
        routing = {"node_parents": tree.parents, "node_categories": tree.categories}
        write_json({**taxonomy.to_json(), "routing_tree": routing, "moves": model.manifest.moves})
        return

    def name(node: int) -> str:
        category = tree.categories[node]
        if category is None:
            return tree.name(node, taxonomy)
        *above, own = taxonomy.path(category)
        parent = tree.categories[tree.parents[node]]
        if parent == category:
            return f"{own} (its own pages)"
        if parent == taxonomy.categories[taxonomy.index[category]].parent:
            return own
        return f"{own} (from {' > '.join(above) or 'the top level'})"

    routes = _drawn(tree.children(0), tree.children, name)
    table(
        zip_longest(_taxonomy_lines(taxonomy), routes, fillvalue=""), ["taxonomy", "routing tree"]
    )
    say("")
    show_moves(model)


def _taxonomy_lines(taxonomy: "Taxonomy") -> Iterator[str]:
    from taxostream.taxonomy import path_id

    def name(id: str) -> str:
        path = taxonomy.path(id)
        return path[-1] if id == path_id(path) else f"{path[-1]} [{id}]"

    return _drawn(taxonomy.children(None), taxonomy.children, name)


def _drawn(
    tops: Sequence[Node], children: Callable[[Node], Sequence[Node]], name: Callable[[Node], str]
) -> Iterator[str]:
    waiting = [(node, "", "") for node in reversed(tops)]
    while waiting:
        node, branch, indent = waiting.pop()
        yield branch + name(node)
        for place, child in enumerate(reversed(children(node))):
            fork, line = ("├─ ", "│  ") if place else ("└─ ", "   ")
            waiting.append((child, indent + fork, indent + line))
