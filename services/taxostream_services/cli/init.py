"""`taxostream init`."""

from typing import TYPE_CHECKING

from taxostream.reports.words import counted
from taxostream_services.cli.options import (
    AsJson,
    ColumnFlags,
    Data,
    Learner,
    Seed,
    TaxonomyFile,
    with_settings,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.summaries import held_out_score, trained_on
from taxostream_services.cli.terminal import note, say, write_json

if TYPE_CHECKING:
    from taxostream_services.settings import Settings


@with_settings()
def init(
    settings: "Settings",
    data: Data,
    taxonomy: TaxonomyFile = None,
    learner: Learner = "linear",
    seed: Seed = 0,
    column: ColumnFlags = None,
    as_json: AsJson = False,
) -> None:
    """Set up the topics, the seed corpus and the first version.

    It is safe to run again: it adds only what is missing, and replaces nothing.
    """
    from taxostream_services.cli.reading import read_labelled
    from taxostream_services.runtime.compiling import announce_compiling
    from taxostream_services.seeding import initialise

    announce_compiling(note)
    with (
        settings.open_bus() as bus,
        settings.open_registry() as registry,
        showing_progress() as progress,
    ):
        pages, categories = read_labelled(data, taxonomy, column, progress)
        serving, model, written, empty = initialise(
            bus, registry, pages, categories, learner=learner, seed=seed, progress=progress
        )
    if empty:
        note(f"notice: left out {counted(empty, 'empty page')}, which `taxostream check` lists")
    if as_json:
        scores = model.manifest.scores if model else None
        write_json(
            {"version": serving, "published": bool(model), "labels": written, "scores": scores}
        )
        return
    if written:
        say(f"Wrote {counted(written, 'seed label')} to feedback.")
    if model:
        say(trained_on(model), held_out_score(model.manifest.scores))
        say(f"Published version {serving}. Next: taxostream up")
    else:
        say(f"Already set up: version {serving} goes on serving.")
