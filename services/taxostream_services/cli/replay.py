"""`taxostream replay`."""

from pathlib import Path
from typing import Annotated

import typer

from taxostream_services.cli.options import AsJson, ColumnFlags, Learner, TaxonomyFile
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.terminal import note, say, table, write_json


def replay(
    seed: Annotated[Path, typer.Argument(metavar="SEED", help="Labelled pages to start from.")],
    stream: Annotated[
        Path, typer.Argument(metavar="STREAM", help="Labelled pages, in the order they came.")
    ],
    taxonomy: TaxonomyFile = None,
    results: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a result for each page of STREAM.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw the timeline as one HTML page.")
    ] = None,
    label_rate: Annotated[
        float,
        typer.Option(metavar="SHARE", min=0, max=1, help="Of the pages, how many get labels."),
    ] = 1.0,
    label_delay: Annotated[
        int, typer.Option(metavar="PAGES", min=0, help="How late each label comes.")
    ] = 0,
    every: Annotated[
        int | None,
        typer.Option(
            metavar="PAGES", min=1, help="The adjuster's interval.  [default: a tenth of STREAM]"
        ),
    ] = None,
    search_seconds: Annotated[
        float, typer.Option(metavar="S", min=0, help="For each search; 0 keeps the routing tree.")
    ] = 30.0,
    learner: Learner = "linear",
    column: ColumnFlags = None,
    as_json: AsJson = False,
) -> None:
    """Run the whole loop over labelled history, against a model that never changes.

    Each page is classified before its label is seen.
    """
    import taxostream.replay
    from taxostream import codec
    from taxostream.adjusting.adjuster import Options
    from taxostream.atomic import write_atomically
    from taxostream.reports import loop_words
    from taxostream_services.cli.reading import read_labelled_files
    from taxostream_services.runtime.compiling import announce_compiling

    announce_compiling(note)
    with showing_progress() as progress:
        (first, later), categories = read_labelled_files([seed, stream], taxonomy, column, progress)
        known = {str(page.id) for page in first}
        if again := sum(str(page.id) in known for page in later):
            note(
                f"notice: {again:,} pages of {stream} have an id from {seed}, so their labels "
                "replace those pages and are no evidence; if the ids are row numbers, remove them"
            )
        found = taxostream.replay.replay(
            first,
            later,
            categories,
            learner=learner,
            label_rate=label_rate,
            label_delay=label_delay,
            every=every,
            options=Options(search_seconds=search_seconds),
            progress=progress,
        )
    findings = found.findings
    if as_json:
        write_json(findings)
    else:
        if events := loop_words.timeline(findings):
            table([(f"{at:,}", *rest) for at, *rest in events], ["page", "event", "detail"])
        else:
            say("There was no incident, and the adjuster never ran.")
        say("", f"{findings.pages:,} pages, of which {findings.labels:,} were labelled.")
        scores = (("adaptive", findings.adaptive), ("frozen", findings.frozen))
        rows = [(name, f"{score.accuracy:.3f}", f"{score.macro_f1:.3f}") for name, score in scores]
        table(rows, ["model", "accuracy", "macro-F1"])
    if results:
        write_atomically(results, b"".join(codec.encode(r) + b"\n" for r in found.results))
    if report:
        from taxostream.reports.replay import replay_report

        write_atomically(report, replay_report(findings, stream.name))
