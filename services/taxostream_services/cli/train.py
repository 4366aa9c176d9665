"""`taxostream train`."""

from pathlib import Path
from typing import Annotated

import typer

from taxostream_services.cli.options import (
    AsJson,
    ColumnFlags,
    Data,
    Learner,
    Seed,
    TaxonomyFile,
    check_output,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.summaries import held_out_score, model_facts, trained_on
from taxostream_services.cli.terminal import note, say, write_json


def train(
    data: Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    taxonomy: TaxonomyFile = None,
    learner: Learner = "linear",
    seed: Seed = 0,
    column: ColumnFlags = None,
    as_json: AsJson = False,
) -> None:
    """Train a model, and give its held-out score."""
    check_output(out, [*data, taxonomy])

    import taxostream
    from taxostream_services.cli.reading import read_labelled
    from taxostream_services.runtime.compiling import announce_compiling

    announce_compiling(note)
    with showing_progress() as progress:
        pages, categories = read_labelled(data, taxonomy, column, progress)
        model = taxostream.train(pages, categories, learner=learner, seed=seed, progress=progress)
        model.save(out)
    if as_json:
        write_json({"out": str(out), **model_facts(model)})
    else:
        say(trained_on(model), f"Wrote {out}, version {model.version}.")
        say(held_out_score(model.manifest.scores))
