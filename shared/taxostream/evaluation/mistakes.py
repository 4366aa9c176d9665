"""Where a model goes wrong: its worst categories, and the pairs that it confuses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from taxostream.evaluation.ambiguity import ambiguities
from taxostream.evaluation.figures import CategoryScore, Example, Pair, Side
from taxostream.evaluation.labels import Labels
from taxostream.events import Page

_LISTED = 20
_EXAMPLES = 3
_EXCERPT = 240
_PRIOR_PAGES = 5


def worst_categories(categories: Sequence[CategoryScore], macro_f1: float) -> list[CategoryScore]:
    """Those under the mean, lowest first. Each is drawn to it, so one unlucky page cannot lead."""

    def expected_f1(score: CategoryScore) -> float:
        return (score.f1 * score.pages + macro_f1 * _PRIOR_PAGES) / (score.pages + _PRIOR_PAGES)

    known = (score for score in categories if score.category is not None)
    flawed = (score for score in known if score.f1 <= macro_f1 < 1)
    return sorted(flawed, key=expected_f1)[:_LISTED]


def ambiguous_pairs(
    pages: Sequence[Page], labels: Labels, predicted: NDArray[Any], confidence: NDArray[Any]
) -> list[Pair]:
    """The most ambiguous pairs, each with its most confident mistakes as examples."""

    def side(category: int, other: int) -> Side:
        own = labels.truth == category
        mistaken = np.flatnonzero(own & (predicted == other))
        surest = mistaken[np.argsort(-confidence[mistaken], kind="stable")[:_EXAMPLES]]
        examples = [_example(pages[at], float(confidence[at])) for at in surest]
        id = labels.ids[category]
        return Side(id, labels.path(category), int(own.sum()), len(mistaken), examples)

    found = ambiguities(labels.truth, predicted)
    pairs = []
    for a, b, ambiguity in zip(found.a[:_LISTED], found.b, found.ambiguity, strict=False):
        sides = sorted([side(a, b), side(b, a)], key=lambda side: -side.mistaken)
        pairs.append(Pair(float(ambiguity), *sides))
    return pairs


def _example(page: Page, confidence: float) -> Example:
    return Example(
        page.id, _excerpt(page.title), _excerpt(page.text), _excerpt(page.url), confidence
    )


def _excerpt(text: str | None) -> str:
    # Half an emoji cannot be written as JSON or HTML.
    line = " ".join((text or "").split()).encode(errors="replace").decode()
    return line if len(line) <= _EXCERPT else line[:_EXCERPT] + "…"
