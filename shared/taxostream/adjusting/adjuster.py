"""One run of the adjuster: a candidate from the corpus, the gate's decision, and the refit."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from itertools import compress
from typing import Final

import numpy as np
from msgspec import Struct

from taxostream.adjusting import gate
from taxostream.adjusting.decision import Decision, Trigger
from taxostream.adjusting.weights import recency_weights
from taxostream.drift.incidents import RECOVERED, drifted
from taxostream.events import Page
from taxostream.feedback.corpus import Corpus, Labelled
from taxostream.feedback.events import Incident
from taxostream.feedback.selection import within_budget
from taxostream.limits import MIB
from taxostream.model.corpus import prepare
from taxostream.model.manifest import Lineage
from taxostream.model.model import Model
from taxostream.model.training import fit_model, thread_pool
from taxostream.progress import Progress, silent
from taxostream.search.adjusting import adjust
from taxostream.taxonomy import Taxonomy

_MOST_NAMED: Final = 10
_STALE_GROWTH: Final = 1.25

APART: Final = "most training pages of the serving version are not in the corpus"


class Options(Struct, frozen=True):
    search_seconds: float = 60.0
    """The most that the search for a better routing tree may take; 0 keeps the tree."""
    most_pages: int = 200_000
    most_bytes: int = 1024 * MIB
    """What a run holds of the corpus. Only the largest categories lose pages, their oldest."""
    threads: int | None = None


def trained_through(model: Model, corpus: Corpus) -> int:
    """The last offset of the corpus that a model learnt from: -1 for one trained elsewhere."""
    return model.manifest.lineage.through(corpus.tables.topic)


def lags(model: Model, corpus: Corpus) -> bool:
    """Whether the editors' categories are other than the model's."""
    return bool(corpus.taxonomy) and corpus.taxonomy.categories != model.taxonomy.categories


def stands_apart(model: Model, corpus: Corpus) -> bool:
    """Whether a model was trained elsewhere, mostly on pages that the corpus lacks.

    A candidate would forget them, and no comparison on older pages could show it.
    """
    if trained_through(model, corpus) >= 0:
        return False
    return 2 * sum(1 for _ in _passed(model, corpus)) < model.manifest.pages


def _passed(model: Model, corpus: Corpus) -> Iterable[Labelled]:
    """The labels that a model learnt from. For one trained elsewhere, those of its pages."""
    if (known := trained_through(model, corpus)) >= 0:
        return corpus.labels(through=known)
    return compress(corpus.labels(), model.saw(Page(label.page) for label in corpus.labels()))


class Run:
    """Reads what it needs from the corpus at once; the work that follows needs no tables.

    If the taxonomy has changed, the run only makes the serving version follow it. It then takes
    no label that has not passed the gate, except those of categories that the version lacks.
    """

    def __init__(
        self,
        corpus: Corpus,
        serving: Model,
        incidents: Sequence[Incident],
        options: Options,
        progress: Progress = silent,
    ) -> None:
        self._progress = progress
        self._serving, self._incidents, self._options = serving, incidents, options
        self._topic = corpus.tables.topic
        self._known = known = trained_through(serving, corpus)
        with corpus.tables.reading():
            self._taxonomy: Taxonomy = corpus.taxonomy
            self.through = corpus.position - 1
            self._follows = lags(serving, corpus)

            def labels() -> list[Labelled]:
                passed = {label.page: label for label in _passed(serving, corpus)}
                new = (x for x in corpus.labels() if x.category not in serving.taxonomy)
                return list((passed | {label.page: label for label in new}).values())

            self._apart = stands_apart(serving, corpus)
            source = labels if self._follows and not self._apart else corpus.labels
            self._labels = within_budget(source, options.most_pages, options.most_bytes)
            self._pages = [corpus.page(label) for label in self._labels]
            retracted = corpus.retracted_since(known)
        self._new = [at for at, label in enumerate(self._labels) if label.offset > known]
        self.has_news = bool(self._labels and (self._follows or self._new or retracted))
        self._basis = serving
        """Whose routing tree and settings the next training starts from."""
        self._whole: Model | None = None

    def decide(self, trigger: Trigger, clock: Callable[[], float], hold: str | None) -> Decision:
        """Search, train and judge. With nothing new, the outcome is `dropped` at no cost.

        `hold` is a reason why not even a winner may be published.
        """
        decision = Decision(
            at=clock(),
            trigger="taxonomy" if self._follows else trigger,
            outcome="published",
            reason="it follows the edited taxonomy",
            parent=self._serving.version,
            through=self.through,
            new_labels=len(self._new),
            incidents=[incident.id for incident in self._incidents if incident.state == "opened"],
        )
        if not self.has_news:
            decision.outcome, decision.reason = "dropped", "there is nothing new to learn from"
            return decision
        if not self._follows:
            self._judge(decision)
        if hold := hold or (APART if self._apart and decision.outcome == "published" else None):
            decision.outcome, decision.reason = "held", f"{hold}; {decision.reason}"
        if decision.outcome == "held" and not self._follows:
            self._blame(decision)
        decision.at = clock()
        return decision

    def overtaken(self, corpus: Corpus) -> bool:
        """Whether labels that it read were retracted since, or the taxonomy was edited."""
        return bool(corpus.retracted_since(self.through)) or corpus.taxonomy != self._taxonomy

    def refit(self, now: float) -> Model:
        """The candidate, trained on the gate pages too, as a version."""
        model = self._whole or self._train(range(len(self._pages)), search=False)
        through = self._known if self._follows and not self._apart else self.through
        lineage = Lineage(self._serving.version, None if through < 0 else through, self._topic)
        return model.with_lineage(lineage, datetime.fromtimestamp(now, UTC))

    def _judge(self, decision: Decision) -> None:
        serving, labels = self._serving, self._labels
        seen = serving.saw(self._pages[at] for at in self._new)
        fresh = [at for at, saw in zip(self._new, seen, strict=True) if not saw]
        in_gate = [
            labels[at].kind == "audit" and gate.is_gate_page(labels[at].page) for at in fresh
        ]
        withheld = {at for at, inside in zip(fresh, in_gate, strict=True) if inside}
        if len(withheld) == len(labels):
            withheld, in_gate = set(), [False] * len(fresh)
        candidate = self._train(
            [at for at in range(len(labels)) if at not in withheld],
            search=decision.trigger != "schedule" or not self._searched_lately(),
        )
        self._basis, self._whole = candidate, None if withheld else candidate

        # A recovery is judged on few audits, so the incident counts until the next version.
        live = [
            incident
            for incident in self._incidents
            if incident.state == "opened"
            or (incident.reason == RECOVERED and incident.offset > self._known)
        ]
        index = self._taxonomy.index
        new = {labels[at].category for at in withheld}
        groups = {tuple(drifted(incident)) for incident in live}
        groups.add(tuple(sorted(c for c in new if serving.sizes[index[c]] < gate.FEW_PAGES)))
        answers = gate.fresh_answers([self._pages[at] for at in fresh], serving, candidate)
        verdict = gate.judge(
            self._taxonomy,
            answers.where(np.array(in_gate, bool)),
            gate.older_answers(serving, candidate),
            answers,
            [list(group) for group in sorted(groups) if group],
        )
        decision.outcome, decision.reason = verdict.outcome, verdict.reason
        decision.gate = sorted(verdict.gate, key=lambda c: (bool(c.categories), c.p))[:_MOST_NAMED]
        decision.older, decision.regressions = verdict.older, verdict.regressions[:_MOST_NAMED]

    def _searched_lately(self) -> bool:
        """Whether the serving tree is that of a search which ended on much the same corpus."""
        search = self._serving.manifest.adjustment
        if search is None or not search.finished:
            return False
        return len(self._labels) < _STALE_GROWTH * search.before.pages

    def _blame(self, decision: Decision) -> None:
        """Name the categories and sources of the new labels that dispute the serving version."""
        harmed = list(dict.fromkeys(c for found in decision.regressions for c in found.categories))
        results = self._serving.classify([self._pages[at] for at in self._new])
        disputed = [
            (label, result.category)
            for at, result in zip(self._new, results, strict=True)
            if (label := self._labels[at]).category != result.category
            and (not harmed or result.category in harmed)
        ]
        disputes = [label for label, _ in disputed]
        claimed = Counter(label.category for label in disputes).most_common(3)
        takers = [category for category, count in claimed if 2 * count >= claimed[0][1]]
        # A neighbour that lost the odd page is not named.
        answers = Counter(answer for _, answer in disputed)
        harmed = [c for c in harmed if 10 * answers[c] >= max(answers[other] for other in harmed)]
        decision.categories = list(dict.fromkeys([*takers, *harmed]))[:_MOST_NAMED]
        sources = Counter((x.source or "")[:200] for x in disputes if x.category in takers)
        decision.sources = dict(sources.most_common(_MOST_NAMED))

    def _train(self, chosen: Sequence[int], *, search: bool) -> Model:
        pages: list[Page] = [self._pages[at] for at in chosen]
        weights = recency_weights([self._labels[at] for at in chosen], self._incidents)
        basis, options = self._basis, self._options
        learner, seed, settings = (
            basis.manifest.learner,
            basis.manifest.seed,
            basis.manifest.settings,
        )
        if search and options.search_seconds:
            return adjust(
                pages,
                self._taxonomy,
                budget=options.search_seconds,
                learner=learner,
                seed=seed,
                tree=basis.tree,
                moves=basis.manifest.moves,
                settings=settings,
                weights=weights,
                threads=options.threads,
                progress=self._progress,
            )
        # As `train` does, but the model remembers the search that made its tree.
        corpus = prepare(pages, self._taxonomy, learner, basis.tree, weights, settings)
        moves, made = basis.manifest.moves, basis.manifest.adjustment
        if self._follows:  # they were advice about another taxonomy
            moves, made = [], None
        with thread_pool(options.threads) as pool:
            return fit_model(corpus, corpus.tree, seed, pool, self._progress, None, moves, made)
