"""`taxostream adjust`."""

from collections import Counter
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
from taxostream_services.cli.summaries import model_facts, trained_on
from taxostream_services.cli.terminal import note, say, table, write_json

if TYPE_CHECKING:
    from taxostream import Model, Page, Taxonomy
    from taxostream.model.manifest import Adjustment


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
    """Search for a better routing tree, and train on it."""
    check_output(out, [*data, taxonomy])

    import taxostream
    from taxostream_services.cli.reading import read_labelled
    from taxostream_services.runtime.compiling import announce_compiling

    announce_compiling(note)
    earlier = taxostream.load(start) if start else None
    learner = learner or (earlier.manifest.learner if earlier else "linear")
    same_learner = earlier and earlier.manifest.learner == learner
    with showing_progress() as progress:
        pages, categories = read_labelled(data, taxonomy, column, progress)
        if earlier and not taxonomy:
            categories = _kept_taxonomy(earlier, pages, categories)
        model = taxostream.adjust(
            pages,
            categories,
            method=method,
            budget=budget,
            passes=passes,
            learner=learner,
            seed=seed,
            tree=earlier.tree if earlier else None,
            settings=earlier.manifest.settings if earlier and same_learner else None,
            progress=progress,
        )
        model.save(out)
    if as_json:
        write_json({"out": str(out), **model_facts(model)})
    elif adjustment := model.manifest.adjustment:
        say(trained_on(model), f"Wrote {out}, version {model.version}.")
        _show_changes(model, adjustment, out)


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


def _show_changes(model: "Model", adjustment: "Adjustment", out: Path) -> None:
    manifest = model.manifest
    if not adjustment.finished:
        say("The budget ran out, so this is the best tree so far; --from continues from it.")
    if kinds := Counter(move.kind for move in manifest.moves):
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        say(f"Moves: {listed}. `taxostream taxonomy show {out}` lists them with their evidence.")
    else:
        say("No move beat the tree that it started from.")
    if manifest.settings:
        say("Settings: " + ", ".join(f"{n} {value:g}" for n, value in manifest.settings.items()))
    if not manifest.scores.pages:
        say("No held-out score: there are too few pages to leave any out.")
        return
    table(
        [
            (when, *(f"{n:.3f}" for n in (scores.accuracy, scores.macro_recall, scores.macro_f1)))
            for when, scores in (("before", adjustment.before), ("after", manifest.scores))
        ],
        ["held out", "accuracy", "macro-recall", "macro-F1"],
    )
    say("The search used these pages too, so `evaluate` on new ones may show a smaller gain.")
