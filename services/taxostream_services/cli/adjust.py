"""`taxostream adjust`."""

import os
import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream.errors import InputError
from taxostream.search import BUDGET
from taxostream_services.cli.options import (
    AsJson,
    ColumnFlags,
    Data,
    Seed,
    TaxonomyFile,
    check_output,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.summaries import held_out_score, model_facts, trained_on
from taxostream_services.cli.terminal import note, say, table, write_json

if TYPE_CHECKING:
    from taxostream import Model, Page, Taxonomy
    from taxostream.model.manifest import Adjustment
    from taxostream.search.budget import Stop


def adjust(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    taxonomy: TaxonomyFile = None,
    learner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="As for `train`.  [default: linear, or that of --from]"),
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="auto|paper", help="`paper` is Tang, Zhang and Liu's search.")
    ] = "auto",
    start: Annotated[
        Path | None,
        typer.Option("--from", metavar="MODEL", help="Start from its routing tree and settings."),
    ] = None,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", min=0, help="Then train the best tree so far.")
    ] = BUDGET,
    passes: Annotated[int, typer.Option(metavar="N", min=1, help="For the method `paper`.")] = 2,
    seed: Seed = 0,
    column: ColumnFlags = None,
    as_json: AsJson = False,
) -> None:
    """Search for a better routing tree, and train on it.

    Ctrl-C ends the search and trains the best tree so far. A second one quits.
    """
    check_output(out, [*data, taxonomy])

    import taxostream
    from taxostream_services.cli.reading import read_labelled
    from taxostream_services.runtime.compiling import announce_compiling

    announce_compiling(note)
    earlier = taxostream.load(start) if start else None
    learner = learner or (earlier.manifest.learner if earlier else "linear")
    same_learner = earlier and earlier.manifest.learner == learner
    settings = earlier.manifest.settings if earlier and same_learner else None
    moves = earlier.manifest.moves if earlier else []
    with showing_progress() as progress, _interrupting() as interrupted:
        pages, categories = read_labelled(data, taxonomy, column, progress)
        if earlier and not taxonomy:
            categories = _kept_taxonomy(earlier, pages, categories)
        model = taxostream.adjust(
            pages,
            categories,
            method=method,
            budget=budget,
            stop=interrupted,
            passes=passes,
            learner=learner,
            seed=seed,
            tree=earlier.tree if earlier else None,
            moves=moves,
            settings=settings,
            progress=progress,
        )
        model.save(out)
    if as_json:
        write_json({"out": str(out), **model_facts(model)})
    elif adjustment := model.manifest.adjustment:
        say(trained_on(model), f"Wrote {out}, version {model.version}.")
        if not adjustment.finished:
            cause = "The search was stopped" if interrupted() else "The budget ran out"
            say(f"{cause}, so this is the best tree so far; --from continues from it.")
        _show_moves(model, len(moves), out)
        _show_settings(model, settings)
        _show_scores(model, adjustment)
    if interrupted():
        raise typer.Exit(130)


@contextmanager
def _interrupting() -> "Iterator[Stop]":
    """Whether Ctrl-C was pressed. Until a search first asks, there is nothing to keep: it quits."""
    searching = pressed = False

    def interrupted() -> bool:
        nonlocal searching
        searching = True
        return pressed

    def handle(*_: object) -> None:
        nonlocal pressed
        if pressed or not searching:
            raise KeyboardInterrupt
        pressed = True
        # The signal may have come in the middle of a `print`.
        os.write(2, b"\nTraining the best tree so far. Press Ctrl-C again to quit without it.\n")

    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, handle)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, usual)


def _kept_taxonomy(earlier: "Model", pages: "list[Page]", implied: "Taxonomy") -> "Taxonomy":
    """The earlier model's taxonomy, or the one that the labels imply if that changes no id."""
    from taxostream.taxonomy import path_id

    known = earlier.taxonomy
    try:
        for page in pages:
            known.resolve(page.label or "")
    except InputError as error:
        if all(category.id == path_id(known.path(category.id)) for category in known):
            return implied
        raise InputError(f"the taxonomy of --from has {error} (or pass --taxonomy)") from None
    return known


def _show_moves(model: "Model", inherited: int, out: Path) -> None:
    if kinds := Counter(move.kind for move in model.manifest.moves[inherited:]):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        say(f"Moves: {listed}. `taxostream taxonomy show {out}` lists them with their evidence.")
    else:
        say("No move beat the tree that it started from.")


def _show_settings(model: "Model", given: dict[str, float] | None) -> None:
    from taxostream.model.learners import learner_named

    if tuning := learner_named(model.manifest.learner).tuning:
        start = given or tuning.settings
        changes = [
            f"{name} from {start[name]:g} to {value:g}"
            for name, value in model.manifest.settings.items()
            if value != start[name]
        ]
        say(f"Settings changed: {', '.join(changes) or 'none'}.")


def _show_scores(model: "Model", adjustment: "Adjustment") -> None:
    manifest = model.manifest
    if not manifest.scores.pages:
        say(held_out_score(manifest.scores))
        return
    table(
        [
            (when, *(f"{n:.3f}" for n in (scores.accuracy, scores.macro_recall, scores.macro_f1)))
            for when, scores in (("before", adjustment.before), ("after", manifest.scores))
        ],
        ["held out", "accuracy", "macro-recall", "macro-F1"],
    )
    if manifest.scores.macro_f1 < adjustment.before.macro_f1:
        say(
            f"This tree is worse for `{manifest.learner}` than the one it started from:"
            " --method paper judges by `nb` on its training pages. Use --method auto."
        )
    elif manifest.scores != adjustment.before:
        say("The search used these pages too, so `evaluate` on new ones may show a smaller gain.")
