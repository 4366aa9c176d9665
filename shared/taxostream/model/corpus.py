"""Labelled pages, checked, put in a fixed order and counted for one learner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from taxostream.errors import InputError
from taxostream.events import Label, Page
from taxostream.model.arrays import Floats, Hashes, Longs
from taxostream.model.examples import Examples, count_pages
from taxostream.model.features import packed_batches
from taxostream.model.held_out import page_keys
from taxostream.model.learners import learner_named
from taxostream.model.learners.base import FOLDS, Learner
from taxostream.model.vocabulary import Vocabulary, collect, lookup_table
from taxostream.taxonomy import LabelError, Taxonomy
from taxostream.taxonomy.routing import RoutingTree


@dataclass(frozen=True)
class Corpus:
    learner_name: str
    learner: Learner
    pages: list[Page]
    """In the order of their keys, so that the order of a file changes nothing."""
    keys: Hashes
    vocabulary: Vocabulary
    lookup: Longs
    examples: Examples
    tree: RoutingTree
    """The tree to start from."""


def prepare(
    pages: Iterable[Page],
    taxonomy: Taxonomy | None,
    learner_name: str,
    tree: RoutingTree | None = None,
    weights: Sequence[float] | None = None,
    settings: Mapping[str, float] | None = None,
) -> Corpus:
    learner = learner_named(learner_name)
    if settings:
        if learner.tuning is None:
            raise InputError(f'the learner "{learner_name}" has no settings; leave them out')
        learner = learner.tuning.changed(settings)
    given = list(pages)
    if not given:
        raise InputError("there are no pages to train on")
    labels = [_label(page) for page in given]
    if taxonomy is None:
        taxonomy = Taxonomy.from_labels(labels)
    ids = [_resolve(page, label, taxonomy) for page, label in zip(given, labels, strict=True)]
    categories = np.array([taxonomy.index[id] for id in ids], np.int32)
    if tree is None:
        tree = RoutingTree.from_taxonomy(taxonomy, set(ids))
    else:
        tree = tree.following(taxonomy, set(ids))

    keys = page_keys(given)
    order = np.lexsort((categories, keys))
    ordered = [given[at] for at in order.tolist()]
    names = [Page(text=category.name if learner.names else None) for category in taxonomy]
    vocabulary = collect(packed_batches(ordered + names), learner.stems)
    lookup, width = lookup_table(vocabulary), len(vocabulary.hashes)
    examples = Examples(
        taxonomy,
        count_pages(names, lookup, width, learner.scoring.weighting),
        count_pages(ordered, lookup, width, learner.scoring.weighting),
        categories[order],
        _importance(weights, len(given))[order],
        (keys[order] % FOLDS).astype(np.int32),
    )
    if not examples.counts.nnz:
        raise InputError("no page has a word to learn from; give each a title, text, html or url")
    return Corpus(learner_name, learner, ordered, keys[order], vocabulary, lookup, examples, tree)


def _label(page: object) -> Label:
    if not isinstance(page, Page):
        raise InputError(f"a page is of type {type(page).__name__}; pass taxostream.Page objects")
    label = page.label
    if not label:
        raise InputError(f'page "{page.id}" has no label; every training page needs one')
    if not isinstance(label, list | tuple | str) or not all(isinstance(n, str) for n in label):
        raise InputError(f'page "{page.id}": its label must be an id or a list of names, as text')
    return label


def _resolve(page: Page, label: Label, taxonomy: Taxonomy) -> str:
    try:
        return taxonomy.resolve(label)
    except LabelError as error:
        raise LabelError(f'page "{page.id}": {error}', error.nearest) from None


def _importance(weights: Sequence[float] | None, pages: int) -> Floats:
    importance = np.ones(pages, np.float32) if weights is None else np.array(weights, np.float32)
    if importance.shape != (pages,) or not np.all((importance > 0) & np.isfinite(importance)):
        raise InputError(f"weights must be {pages:,} positive numbers, one for each page")
    return importance
