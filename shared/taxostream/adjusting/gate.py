"""The gate: whether a candidate wins on new audits, and whether it regresses on older pages."""

from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import blake2b
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from taxostream.adjusting.decision import Comparison, Outcome
from taxostream.events import Page
from taxostream.model.held_out import NOT_HELD_OUT, page_keys
from taxostream.model.model import Model
from taxostream.taxonomy import Taxonomy

SIGNIFICANCE: Final = 0.05
FEWEST_GATE_PAGES: Final = 30
FEW_PAGES: Final = 5
"""A category that the serving version had fewer pages of is new to it."""

CLEARLY: Final = 0.01
"""A regression's p-value, divided among the categories when each is tested."""
OVERALL_MARGIN: Final = 0.005
CATEGORY_MARGIN: Final = 0.15
CONTRADICTION: Final = 0.25

Numbers = NDArray[np.int64]


class Answers(NamedTuple):
    """For some pages, as positions in the taxonomy: the label, and what each model said."""

    truth: Numbers
    serving: Numbers
    candidate: Numbers

    def where(self, chosen: NDArray[np.bool_]) -> "Answers":
        return Answers(*(column[chosen] for column in self))


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str
    gate: list[Comparison]
    older: Comparison
    regressions: list[Comparison]


def is_gate_page(id: str) -> bool:
    """True for a third of all ids, whatever their fold."""
    digest = blake2b(id.encode(errors="replace"), digest_size=8, person=b"gate").digest()
    return int.from_bytes(digest) % 3 == 0


def judge(
    taxonomy: Taxonomy, gate: Answers, older: Answers, fresh: Answers, groups: Sequence[list[str]]
) -> Verdict:
    """`gate` are pages that neither model saw, and `fresh` all those that the serving one did not.

    `older` are the serving version's own. A win may also be within one of the `groups`.
    """
    overall = _compare(gate, [], better=True)
    within = [_compare(_of(gate, group, taxonomy), group, better=True) for group in groups]
    before, regressions = _regressions(taxonomy, older, fresh)
    winner = min(within, key=lambda comparison: comparison.p, default=overall)
    outcome: Outcome
    if regressions:
        outcome, reason = "held", f"it regresses: {_tally(regressions[0], 'older', taxonomy)}"
    elif overall.p < SIGNIFICANCE:
        outcome, reason = "published", f"it wins: {_tally(overall, 'gate', taxonomy)}"
    elif winner.p < SIGNIFICANCE and overall.gained >= overall.lost:
        outcome, reason = "published", f"it wins: {_tally(winner, 'gate', taxonomy)}"
    elif overall.pages < FEWEST_GATE_PAGES:
        outcome = "held"
        reason = f"too few audits to judge it: {overall.pages} gate pages of {FEWEST_GATE_PAGES}"
    else:
        outcome, reason = "dropped", f"no clear win: {_tally(overall, 'gate', taxonomy)}"
    return Verdict(outcome, reason, [overall, *(c for c in within if c.pages)], before, regressions)


def older_answers(serving: Model, candidate: Model) -> Answers:
    """Both models' out-of-fold answers on the pages that both trained on.

    The truth is the serving version's, so relabelling its pages shows as a regression.
    """
    old, new = serving.held_out, candidate.held_out
    _, there, here = np.intersect1d(old.keys, new.keys, return_indices=True)
    columns = (old.truth[there], old.predicted[there], new.predicted[here])
    answers = Answers(*(column.astype(np.int64) for column in columns))
    return answers.where((answers.serving != NOT_HELD_OUT) & (answers.candidate != NOT_HELD_OUT))


def fresh_answers(pages: Sequence[Page], serving: Model, candidate: Model) -> Answers:
    """Both models' answers on labelled pages: out of fold where the candidate trained on one."""
    index = serving.taxonomy.index

    def numbers(model: Model) -> Numbers:
        return np.array([index.get(r.category or "", -1) for r in model.classify(pages)], np.int64)

    answers, seen = numbers(candidate), candidate.saw(pages)
    held = candidate.held_out
    answers[seen] = held.predicted[np.searchsorted(held.keys, page_keys(pages)[seen])]
    truth = np.array([index[str(page.label)] for page in pages], np.int64)
    return Answers(truth, numbers(serving), answers)


def _regressions(
    taxonomy: Taxonomy, older: Answers, fresh: Answers
) -> tuple[Comparison, list[Comparison]]:
    # A category that had next to no pages takes its first ones from its neighbours, whoever
    # trains the model. That is the price of the category, and no fault of the candidate.
    new = np.flatnonzero(np.bincount(older.truth, minlength=len(taxonomy)) < FEW_PAGES)
    taken = np.isin(older.candidate, new) & (older.serving == older.truth)
    overall = _compare(older.where(~taken), [], better=False)
    found = []
    if overall.p < CLEARLY and overall.lost - overall.gained > OVERALL_MARGIN * overall.pages:
        found.append(overall)
    losses = Counter(older.truth[(older.serving == older.truth) & (older.candidate != older.truth)])
    bar = CLEARLY / max(1, len(losses))
    for category, count in losses.most_common():
        if 0.5**count < bar:
            id = taxonomy.categories[category].id
            own = _compare(older.where(older.truth == category), [id], better=False)
            if own.p < bar and own.lost - own.gained > CATEGORY_MARGIN * own.pages:
                found.append(own)
    found += _contradictions(taxonomy, older, fresh.where(fresh.candidate != NOT_HELD_OUT))
    return overall, sorted(found, key=lambda comparison: not comparison.categories)


def _contradictions(taxonomy: Taxonomy, older: Answers, fresh: Answers) -> list[Comparison]:
    """Categories that win their new pages only by taking older pages at a like rate.

    Pages of a new subject can be told from those of the categories that they were mistaken for.
    Ordinary pages under a wrong label cannot, so a model that learns a tenth of them loses a
    tenth of their like. This shows long before any one category has clearly regressed.
    """
    found = []
    right = older.where(older.serving == older.truth)
    sizes = np.bincount(right.truth, minlength=len(taxonomy))
    disputed = fresh.where((fresh.serving != fresh.truth) & (fresh.serving >= 0))
    takers = Counter(right.candidate[right.candidate != right.truth].tolist())
    for taker, count in takers.items():
        own = disputed.where(disputed.truth == taker)
        if taker < 0 or count < 10 or not len(own.truth):
            continue
        lost = np.bincount(right.truth[right.candidate == taker], minlength=len(taxonomy))
        loss_rate = np.mean(lost[own.serving] / np.maximum(sizes[own.serving], 1))
        if loss_rate >= CONTRADICTION * np.mean(own.candidate == taker):
            donors = [at for at, _ in Counter(own.serving.tolist()).most_common() if lost[at]]
            ids = [taxonomy.categories[at].id for at in donors]
            theirs = older.where(np.isin(older.truth, donors))
            # Only the pages that moved to or from the taker count against it.
            moved = (theirs.candidate == taker) | (theirs.serving == taker)
            theirs = theirs._replace(candidate=np.where(moved, theirs.candidate, theirs.serving))
            comparison = _compare(theirs, ids, better=False)
            if comparison.p < CLEARLY / len(takers):
                found.append(comparison)
    return found


def _of(answers: Answers, categories: Collection[str], taxonomy: Taxonomy) -> Answers:
    wanted = [taxonomy.index[category] for category in categories if category in taxonomy]
    return answers.where(np.isin(answers.truth, wanted))


def _compare(answers: Answers, categories: list[str], *, better: bool) -> Comparison:
    old, new = answers.serving == answers.truth, answers.candidate == answers.truth
    gained, lost = int(np.sum(new & ~old)), int(np.sum(old & ~new))
    p = float(bdtr(lost if better else gained, gained + lost, 0.5))
    return Comparison(categories[:20], len(old), int(old.sum()), int(new.sum()), gained, lost, p)


def _tally(comparison: Comparison, kind: str, taxonomy: Taxonomy) -> str:
    names = [" > ".join(taxonomy.path(id)) for id in comparison.categories if id in taxonomy]
    whose = f" of {', '.join(names[:3])}{' and more' * (len(names) > 3)}" if names else ""
    return (
        f"{comparison.gained:,} gained and {comparison.lost:,} lost on {comparison.pages:,} "
        f"{kind} pages{whose} (p = {comparison.p:.2g})"
    )
