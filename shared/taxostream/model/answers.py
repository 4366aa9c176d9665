"""From a ranking of leaves to results in the editors' taxonomy."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, NamedTuple, NoReturn

import numpy as np

from taxostream.compiled import inlined, kernel
from taxostream.events import Alternative, Page, Result
from taxostream.model.arrays import Doubles, Floats, Ints, Longs
from taxostream.model.calibration import share_out
from taxostream.model.manifest import Calibration
from taxostream.model.routes import BEAM
from taxostream.model.scorer import Ranking
from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.routing import RoutingTree
from taxostream.text.wide import borrow_all

NO_KNOWN_WORD = "the page has no word that the model knows"


class _SharedList(list[str]):
    """A path that many results share. Copying it for each would cost more than scoring does."""

    __slots__ = ()

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("results share their paths; change a copy, such as list(result.path)")

    append = extend = insert = remove = pop = clear = sort = reverse = _refuse
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _refuse

    def __reduce__(self) -> tuple[type, tuple[tuple[str, ...]]]:
        return list, (tuple(self),)


class _Places(NamedTuple):
    categories: Ints
    """By node: its position in the taxonomy, or -1."""
    log_sizes: Floats
    parents: Ints
    """By category. A parent's position is before its children's."""
    calibration: Calibration


def leaf_categories(tree: RoutingTree, taxonomy: Taxonomy) -> Ints:
    """For each node that is a leaf, its position in the taxonomy; -1 for the others."""
    categories = np.full(len(tree), -1, np.int32)
    categories[list(tree.leaves.values())] = [taxonomy.index[category] for category in tree.leaves]
    return categories


def log_sizes(categories: Ints, sizes: Longs) -> Floats:
    return np.asarray(np.log1p(sizes[categories]), np.float32)


@inlined
def _confidence(category: int, leaves: Ints, shares: Doubles, places: _Places) -> float:
    total = 0.0
    for place in range(BEAM):
        found = places.categories[leaves[place]]
        while found > category:
            found = places.parents[found]
        if found == category:
            total += shares[place]
    return float(np.rint(total * 1e6) / 1e6)


@kernel
def _answer(
    ranking: Ranking,
    places: _Places,
    least: float,
    answers: Ints,
    confidences: Doubles,
    shares: Doubles,
) -> int:
    """Fill column 0 with the answer and the rest with the beam. Count the pages not labelled."""
    ranking, places, shares = borrow_all((ranking, places, shares))
    short = 0
    for page in range(len(answers)):
        leaves = ranking.leaves[page]
        best = category = places.categories[leaves[0]]
        confidence = 0.0
        if best >= 0:
            share_out(ranking.costs[page], places.log_sizes[leaves[0]], places.calibration, shares)
        while category >= 0:
            confidence = _confidence(category, leaves, shares, places)
            if confidence >= least:
                break
            category, confidence = places.parents[category], 0.0
        answers[page, 0], confidences[page, 0] = category, confidence
        short += category < 0 or category != best
        for column in range(1, answers.shape[1]):
            other = answers[page, column] = places.categories[leaves[column - 1]]
            confidences[page, column] = _confidence(other, leaves, shares, places)
    return short


class Answerer:
    def __init__(
        self, taxonomy: Taxonomy, tree: RoutingTree, sizes: Longs, calibration: Calibration
    ) -> None:
        categories = leaf_categories(tree, taxonomy)
        parents = np.array(taxonomy.parents, np.int32)
        self._places = _Places(categories, log_sizes(categories, sizes), parents, calibration)
        # The last position, -1, is the answer "unknown" and the parent of the top level.
        self._ids, self._paths, self._path_ids = np.full((3, len(taxonomy) + 1), None, object)
        self._paths[-1] = self._path_ids[-1] = _SharedList()
        for at, (category, parent) in enumerate(zip(taxonomy, taxonomy.parents, strict=True)):
            self._ids[at] = category.id
            self._paths[at] = _SharedList([*self._paths[parent], category.name])
            self._path_ids[at] = _SharedList([*self._path_ids[parent], category.id])

    def results(
        self, pages: Sequence[Page], ranking: Ranking, version: str, least: float, top: int
    ) -> list[Result]:
        shape = (len(pages), 1 + min(top, BEAM))
        answers, confidences = np.empty(shape, np.int32), np.empty(shape)
        short = _answer(ranking, self._places, least, answers, confidences, np.empty(BEAM))
        chosen = answers[:, 0].astype(np.intp)
        columns = (
            [page.id for page in pages],
            repeat("labeled"),
            *(table[chosen].tolist() for table in (self._ids, self._paths, self._path_ids)),
            confidences[:, 0].tolist(),
            repeat(version),
        )
        results: list[Result] = list(map(Result, *columns))
        if short:
            best = self._places.categories[ranking.leaves[:, 0]]
            reason = f"is below the minimum confidence of {least:g}"
            for at in np.flatnonzero((answers[:, 0] != best) | (best < 0)).tolist():
                result = results[at]
                result.status = "partial" if result.path else "unknown"
                result.reason = (
                    f'the best category, "{self._ids[best[at]]}", {reason}'
                    if best[at] >= 0
                    else NO_KNOWN_WORD
                )
        if top:
            is_used = answers[:, 1:] >= 0
            listed = answers[:, 1:][is_used].astype(np.intp)
            ids, paths = self._ids[listed].tolist(), self._paths[listed].tolist()
            found = list(map(Alternative, ids, paths, confidences[:, 1:][is_used].tolist()))
            start = 0
            for result, end in zip(results, is_used.sum(axis=1).cumsum().tolist(), strict=True):
                result.alternatives, start = found[start:end], end
        return results
