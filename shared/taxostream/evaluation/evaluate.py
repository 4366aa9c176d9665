"""Scoring a model on labelled pages."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from taxostream import limits
from taxostream.evaluation.calibration import calibration_error, reliability
from taxostream.evaluation.figures import Band, CategoryScore, Coverage, Evaluation, Level, Scores
from taxostream.evaluation.hierarchy import Paths
from taxostream.evaluation.labels import Labels
from taxostream.evaluation.mistakes import ambiguous_pairs, worst_categories
from taxostream.evaluation.scores import CategoryScores, category_scores
from taxostream.events import Page, Result
from taxostream.progress import Progress, silent

if TYPE_CHECKING:
    from taxostream.model.model import Model

_MOST_RARE = 9
"""He et al. call a category with fewer than ten training pages rare."""
_BANDS = ((0, 0), (1, 2), (3, _MOST_RARE), (10, 29), (30, 99), (100, 299), (300, 999), (1000, None))


def evaluate(
    model: "Model",
    pages: Iterable[Page],
    *,
    min_confidence: float = 0.0,
    progress: Progress = silent,
) -> Evaluation:
    """Classify labelled pages and compare the answers with the labels.

    No page is left out. One whose label the model's taxonomy lacks counts as wrong, and one with
    the id of a training page counts like any other; the evaluation says how many there were.
    Raises InputError if a page has no label, or if the taxonomy has none of the labels.
    """
    pages = list(pages)
    labels = Labels(pages, model.taxonomy)
    results: list[Result] = []
    for start in range(0, len(pages), limits.BATCH_PAGES):
        batch = pages[start : start + limits.BATCH_PAGES]
        results += model.classify(batch, min_confidence=min_confidence)
        progress("classifying", len(results), len(pages))

    index = model.taxonomy.index
    answers = np.array([-1 if r.category is None else index[r.category] for r in results])
    confidence = np.array([result.confidence for result in results])
    status = np.array([result.status for result in results])
    truth, predicted = labels.truth, np.where(status == "labeled", answers, -1)
    paths = Paths(labels, answers, status == "partial")
    # A partial answer claims only that the page lies somewhere under it.
    right = np.where(status == "partial", paths.within, truth == predicted)
    bins = reliability(confidence[answers >= 0], right[answers >= 0])

    sizes = np.pad(model.sizes, (0, len(labels) - len(model.sizes)))
    scores = category_scores(truth, predicted)
    overall = _macro(scores)
    per_category = _per_category(labels, scores, sizes)
    unseen = ~model.saw(pages)
    is_mixed = unseen.any() and not unseen.all()
    precision, recall, f1 = paths.overlap()
    return Evaluation(
        **asdict(overall),
        hierarchical_precision=precision,
        hierarchical_recall=recall,
        hierarchical_f1=f1,
        calibration_error=calibration_error(bins),
        model=model.version,
        min_confidence=min_confidence,
        seen_pages=len(pages) - int(unseen.sum()),
        unseen=_macro(category_scores(truth[unseen], predicted[unseen])) if is_mixed else None,
        missing_label_pages=sum(label.pages for label in labels.missing),
        coverage=_coverage(status, right),
        rare=_band(scores, sizes, 0, _MOST_RARE),
        common=_band(scores, sizes, _MOST_RARE + 1, None),
        levels=_levels(paths),
        sizes=[band for ends in _BANDS if (band := _band(scores, sizes, *ends))],
        reliability=bins,
        missing_labels=labels.missing,
        worst=worst_categories(per_category, overall.macro_f1),
        ambiguous_pairs=ambiguous_pairs(pages, labels, predicted, confidence),
        moves=list(model.manifest.moves),
        per_category=per_category,
        tree=paths.branches(sizes),
    )


def _macro(scores: CategoryScores) -> Scores:
    pages = int(scores.support.sum())
    hits = round(float(scores.recall @ scores.support))
    means = (float(column.mean()) for column in (scores.precision, scores.recall, scores.f1))
    return Scores(pages, len(scores.categories), hits / pages, *means)


def _per_category(
    labels: Labels, scores: CategoryScores, sizes: NDArray[Any]
) -> list[CategoryScore]:
    rows: Iterable[Sequence[Any]] = zip(*(column.tolist() for column in scores), strict=True)
    return [
        CategoryScore(labels.ids[at], labels.path(at), pages, int(sizes[at]), *rates)
        for at, pages, *rates in rows
    ]


def _levels(paths: Paths) -> list[Level]:
    levels = []
    for level, truth, predicted in paths.by_level():
        scores = _macro(category_scores(truth, predicted))
        *_, f1 = paths.overlap(level)
        levels.append(Level(**asdict(scores), level=level, hierarchical_f1=f1))
    return levels[::-1]


def _band(
    scores: CategoryScores, sizes: NDArray[Any], fewest: int, most: int | None
) -> Band | None:
    trained = sizes[scores.categories]
    chosen = (trained >= fewest) & (trained <= (np.inf if most is None else most))
    if not chosen.any():
        return None
    part = CategoryScores._make(column[chosen] for column in scores)
    return Band(**asdict(_macro(part)), fewest=fewest, most=most)


def _coverage(status: NDArray[np.str_], right: NDArray[np.bool_]) -> dict[str, Coverage]:
    coverage = {}
    for name in ("labeled", "partial", "unknown"):
        own = right[status == name]
        accuracy = float(own.mean()) if len(own) and name != "unknown" else None
        coverage[name] = Coverage(len(own), len(own) / len(status), accuracy)
    return coverage
