"""A model that gives the answers it is told to, so that every figure is known beforehand."""

from types import SimpleNamespace

import numpy as np

from taxostream.evaluation.evaluate import evaluate
from taxostream.events import Page, Result


def answer(taxonomy, category, confidence=0.9, status="labeled"):
    if category is None:
        return Result("", "unknown", None, [], [], 0.0, "v1")
    path, ids = taxonomy.path(category), taxonomy.path_ids(category)
    return Result("", status, category, path, ids, confidence, "v1")


def judge(taxonomy, rows, *, sizes=None, seen=(), moves=(), **content):
    """Evaluate on rows of (label, answer[, confidence[, status]]); a page's id is its row."""
    model = SimpleNamespace(
        version="v1",
        taxonomy=taxonomy,
        sizes=np.array([(sizes or {}).get(category.id, 0) for category in taxonomy]),
        manifest=SimpleNamespace(moves=moves),
        classify=lambda pages, min_confidence: [answer(taxonomy, *rows[p.id][1:]) for p in pages],
        saw=lambda pages: np.array([page.id in seen for page in pages]),
    )
    return evaluate(model, (Page(id=at, label=row[0], **content) for at, row in enumerate(rows)))
