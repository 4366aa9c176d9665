"""`taxostream evaluate`."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from taxostream_services.cli.options import (
    MIN_CONFIDENCE,
    AsJson,
    ColumnFlags,
    Data,
    ModelFile,
    check_output,
    columns_of,
    origin_of,
)
from taxostream_services.cli.progress import showing_progress
from taxostream_services.cli.terminal import note, say, table, write_json

if TYPE_CHECKING:
    from taxostream.evaluation.figures import Evaluation, Scores

_LISTED = 5
_SCORES = ("categories", "accuracy", "precision", "recall", "macro-F1")


def evaluate(
    model_file: ModelFile,
    data: Data,
    report: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="Also write a page to explore."),
    ] = None,
    min_confidence: Annotated[float, MIN_CONFIDENCE] = 0.0,
    column: ColumnFlags = None,
    as_json: AsJson = False,
) -> None:
    """Score a model on labelled pages that it did not train on."""
    import taxostream
    from taxostream.atomic import write_atomically
    from taxostream.reports.words import caveats
    from taxostream_services.cli.reading import Notices
    from taxostream_services.runtime.compiling import announce_compiling

    if report:
        check_output(report, [model_file, *data])
    announce_compiling(note)
    model = taxostream.load(model_file)
    with showing_progress() as progress:
        pages: list[taxostream.Page] = []
        notify = Notices()
        for path in data:
            progress(f"Reading {path.name}", len(pages), None)
            pages += taxostream.read_pages(
                origin_of(path), labelled=True, columns=columns_of(column), notify=notify
            )
        found = taxostream.evaluate(model, pages, min_confidence=min_confidence, progress=progress)
        if report:
            progress("Drawing the report", 0, None)
            from taxostream.reports.evaluation import evaluation_report

            subject = f"{model_file.name} on {', '.join(path.name for path in data)}"
            write_atomically(report, evaluation_report(found, subject))
    if as_json:
        write_json(found)
        for caveat in caveats(found):
            note(f"notice: {caveat}")
    else:
        _summarise(found)
    if report:
        note(f"The report is in {report}.")


def _summarise(found: "Evaluation") -> None:
    from taxostream.reports.words import beside, caveats, counted, headline, path, percent, score

    def cells(scores: "Scores") -> list[str]:
        macro = (scores.macro_precision, scores.macro_recall, scores.macro_f1)
        return [f"{scores.categories:,}", percent(scores.accuracy), *map(score, macro)]

    categories = counted(found.categories, "category", "categories")
    say(f"Model {found.model} on {counted(found.pages)} in {categories}", "")
    for caveat in caveats(found):
        say(f"NOTE: {caveat}", "")
    table(headline(found))

    if found.min_confidence or found.coverage["labeled"].pages < found.pages:
        _section(
            "By status (in the scores above, partial and unknown count as wrong)",
            ("status", "pages", "share", "right"),
            (
                (status, f"{part.pages:,}", percent(part.share), percent(part.accuracy))
                for status, part in found.coverage.items()
            ),
        )
    if len(found.levels) > 1:
        _section(
            "By level of the taxonomy, from the top",
            ("level", *_SCORES, "hierarchical F1"),
            ((at.level, *cells(at), score(at.hierarchical_f1)) for at in found.levels),
        )
    if found.rare and found.common:
        _section(
            f"By category size (rare: under {found.common.fewest} training pages)",
            ("size", *_SCORES),
            [("rare", *cells(found.rare)), ("common", *cells(found.common))],
        )
    _section(
        "Worst categories, allowing for their size",
        ("F1", "tested", "trained", "category"),
        (
            (score(row.f1), f"{row.pages:,}", f"{row.training_pages:,}", path(row.path))
            for row in found.worst[:_LISTED]
        ),
    )
    _section(
        "Most often taken for each other",
        ("ambiguity", "pages", "categories"),
        (
            (
                f"{pair.ambiguity:.2f}",
                f"{pair.a.mistaken + pair.b.mistaken:,}",
                f"{path(pair.a.path)}  and  {path(beside(pair.b.path, pair.a.path))}",
            )
            for pair in found.ambiguous_pairs[:_LISTED]
        ),
    )
    _section(
        "Commonest labels that the taxonomy lacks",
        ("pages", "label"),
        ((f"{label.pages:,}", label.reason) for label in found.missing_labels[:_LISTED]),
    )


def _section(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    if rows := list(rows):
        say("", title)
        table(rows, header)
