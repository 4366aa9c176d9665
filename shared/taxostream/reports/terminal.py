"""An evaluation in a screenful."""

from collections.abc import Iterable, Iterator, Sequence

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from taxostream.evaluation.figures import Evaluation, Scores
from taxostream.reports.words import beside, caveats, count, headline, path, percent, score
from taxostream.taxonomy.names import quoted

_LISTED = 5
_SCORES = ("Categories", "Accuracy", "Precision", "Recall", "Macro-F1")


def evaluation_summary(found: Evaluation) -> RenderableType:
    """For a rich console to print."""
    scope = f"{count(found.pages)} in {count(found.categories, 'category', 'categories')}"
    title = Text(f"Model {found.model} on {scope}", "bold")
    return Group(title, *(Group("", part) for part in _parts(found)))


def _parts(found: Evaluation) -> Iterator[RenderableType]:
    for note in caveats(found):
        yield Text(f"Note: {note}", "bold yellow")
    figures = Table.grid(padding=(0, 2))
    for name, value, meaning in headline(found):
        figures.add_row(name, Text(value, "bold", justify="right"), Text(meaning, "dim"))
    yield figures

    if found.min_confidence or found.coverage["labeled"].pages < found.pages:
        yield _table(
            ("Status", "Pages", "Share", "Right"),
            (
                (status, f"{part.pages:,}", percent(part.share), percent(part.accuracy))
                for status, part in found.coverage.items()
            ),
        )
    if len(found.levels) > 1:
        yield _table(
            ("Down to level", *_SCORES, "Hier. F1"),
            ((str(at.level), *_cells(at), score(at.hierarchical_f1)) for at in found.levels),
        )
    if found.rare and found.common:
        rare, common = f"rare (under {found.common.fewest})", "common"
        yield _table(
            ("Training pages", *_SCORES),
            [(rare, *_cells(found.rare)), (common, *_cells(found.common))],
        )
    if found.worst:
        yield _table(
            ("Worst categories", "F1", "Test pages", "Trained on"),
            (
                (_name(row.path), score(row.f1), f"{row.pages:,}", f"{row.training_pages:,}")
                for row in found.worst[:_LISTED]
            ),
        )
    if found.ambiguous_pairs:
        yield _table(
            ("Taken for each other", "Ambiguity", "Pages"),
            (
                (
                    f"{_name(pair.a.path)}\n  and {_name(beside(pair.b.path, pair.a.path))}",
                    f"{pair.ambiguity:.2f}",
                    f"{pair.a.mistaken + pair.b.mistaken:,}",
                )
                for pair in found.ambiguous_pairs[:_LISTED]
            ),
        )
    if found.missing_labels:
        yield _table(
            ("Commonest labels that the taxonomy lacks", "Pages"),
            ((label.reason, f"{label.pages:,}") for label in found.missing_labels[:_LISTED]),
        )


def _cells(scores: Scores) -> list[str]:
    macro = (scores.macro_precision, scores.macro_recall, scores.macro_f1)
    return [f"{scores.categories:,}", percent(scores.accuracy), *map(score, macro)]


def _name(names: Sequence[str]) -> str:
    """A path in which control characters are shown rather than obeyed."""
    return path([quoted(name)[1:-1] for name in names])


def _table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> Table:
    table = Table(box=None, pad_edge=False)
    table.add_column(heads[0], overflow="fold")
    for head in heads[1:]:
        table.add_column(head, justify="right", no_wrap=True)
    for row in rows:
        table.add_row(*map(Text, row))
    return table
