"""The two papers' experiments on the evaluation sets. `docs/papers.md` reads the results.

    python benchmarks/papers.py [--plots docs] [targets] [trees] [passes] [levels]

Scores are on test pages, unless "in folds". Times are CPU time on one thread, once warm.
"""

import argparse
import itertools
import time
from dataclasses import replace
from functools import cache, partial
from operator import itemgetter
from pathlib import Path
from statistics import mean

from datasets import load
from matplotlib.figure import Figure
from papers_baselines import clustered, gensim_descent, scrambled

import taxostream
from taxostream.model.corpus import prepare
from taxostream.model.learners import nb
from taxostream.model.learners.base import FOLDS
from taxostream.model.training import fit_model, thread_pool
from taxostream.model.validation import hold_out, joined
from taxostream.progress import silent
from taxostream.search.paper import run_passes, search
from taxostream.search.paper_judge import Judge

SHALLOW = ("wikipedia", "chinese", "dmoz")
FEATURES = (50, 150, 500, 1500, 5000, 15000)
PASSES = 8

pages_of = cache(load)


@cache
def corpus_of(name, learner):
    return prepare(pages_of(name)[0], None, learner)


def timed(work, *arguments):
    start = time.process_time()
    return work(*arguments), time.process_time() - start


def fit(corpus, tree, **changes):
    """One fit on all the pages: the only fold held out for calibration is an empty one."""
    learner = replace(corpus.learner, held_out_folds=1, **changes)
    examples = replace(corpus.examples, folds=corpus.examples.folds + 1)
    with thread_pool(1) as pool:
        return fit_model(replace(corpus, learner=learner, examples=examples), tree, 0, pool, silent)


def nb_scores(name, tree, features=nb.FEATURES):
    model = fit(corpus_of(name, "nb"), tree, fit=partial(nb.fit, features=features))
    return taxostream.evaluate(model, pages_of(name)[1])


def trees_by_pass(name, tree, passes):
    """The tree and its score on the training pages, at the start and after each pass."""
    examples = corpus_of(name, "nb").examples
    judge = Judge(examples, tree, nb.FEATURES)
    rounds = itertools.chain([[]], itertools.islice(run_passes(judge, examples.taxonomy), passes))
    return [(judge.draft.tree(), judge.score()) for _ in rounds]


@cache
def fitted(name, learner):
    corpus = corpus_of(name, learner)
    fit(prepare(corpus.pages[:50], corpus.examples.taxonomy, learner), corpus.tree).warm()
    model, seconds = timed(fit, corpus, corpus.tree)
    model.warm()
    return model, seconds


def table(header, rows):
    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(f"{c:.3f}" if isinstance(c, float) else str(c) for c in row), "|")
    print(flush=True)


class TimedJudge(Judge):
    """Times every candidate, and after every twentieth move a judge built afresh for its tree."""

    def __init__(self, examples, tree):
        super().__init__(examples, tree, nb.FEATURES)
        self.examples, self.incremental, self.full, self.moves = examples, [], [], 0

    def gain(self, candidate):
        gain, seconds = timed(super().gain, candidate)
        self.incremental.append(seconds)
        return gain

    def make(self, candidate):
        super().make(candidate)
        if self.moves % 20 == 0:
            fresh, seconds = timed(Judge, self.examples, self.draft.tree(), nb.FEATURES)
            if fresh.score() != self.score():
                raise SystemExit(f"a full refit scores {fresh.score()}, not {self.score()}")
            self.full.append(seconds)
        self.moves += 1


def cross_validated(name):
    """Macro-recall before and after, searching anew without each fold of the training pages."""
    corpus, before, after = corpus_of(name, "nb"), [], []
    for fold in range(FOLDS):
        rest = corpus.examples.select(corpus.examples.folds != fold)
        tree, _ = search(replace(corpus, examples=rest))
        before.append(hold_out(corpus, corpus.tree, fold, 0))
        after.append(hold_out(corpus, tree, fold, 0))
    return " → ".join(f"{joined(folds).scores().macro_recall:.3f}" for folds in (before, after))


def targets():
    trees_by_pass("chinese", corpus_of("chinese", "nb").tree, 1)
    rows = []
    for name in (*SHALLOW, "directory"):
        corpus = corpus_of(name, "nb")
        judge = TimedJudge(corpus.examples, corpus.tree)
        _, seconds = timed(list, itertools.islice(run_passes(judge, corpus.examples.taxonomy), 2))
        before, after = (nb_scores(name, tree) for tree in (corpus.tree, judge.draft.tree()))
        rows.append(
            [
                name,
                f"{before.macro_recall:.3f} → {after.macro_recall:.3f}",
                f"{before.macro_f1:.3f} → {after.macro_f1:.3f}",
                cross_validated(name) if name in SHALLOW else "–",
                judge.moves,
                f"{len(judge.incremental):,}",
                f"{mean(judge.full) / mean(judge.incremental):.0f}×",
                f"{seconds - sum(judge.full):.1f}",
            ]
        )
    header = ["macro-recall", "macro-F1", "macro-recall in folds", "moves", "candidates"]
    table(["set", *header, "speed-up", "CPU s"], rows)

    rows = []
    for name in (*SHALLOW, "newsgroups", "directory"):
        (model, _), pages = fitted(name, "hcl"), pages_of(name)[1][:900]
        results, ours = min((timed(model.classify, pages) for _ in range(3)), key=itemgetter(1))
        categories, theirs = gensim_descent(model, pages)
        same = mean(r.category == c for r, c in zip(results, categories, strict=True) if r.category)
        rows.append([name, f"{theirs / ours:.0f}×", f"{same:.1%}"])
    table(["set", "`hcl` against gensim's inference", "same category"], rows)
    return {}


def trees():
    curves = {}
    for name in SHALLOW:
        corpus = corpus_of(name, "nb")
        found = {"given": corpus.tree, "scrambled": scrambled(corpus.tree, 0)}
        found |= {f"{k}, adjusted": trees_by_pass(name, t, 2)[-1][0] for k, t in found.items()}
        found["clustered"] = clustered(corpus.examples, corpus.tree)
        curves[name] = {
            kind: {size: nb_scores(name, tree, size).macro_recall for size in FEATURES}
            for kind, tree in found.items()
        }
        table([name, *FEATURES], [[kind, *curve.values()] for kind, curve in curves[name].items()])
    return {"curves": curves, "x": "features at each node", "y": "macro-recall", "scale": "log"}


def passes():
    curves = {}
    for name in SHALLOW:
        steps = trees_by_pass(name, corpus_of(name, "nb").tree, PASSES)
        curves[name] = {
            "training pages": dict(enumerate(score for _, score in steps)),
            "test pages": dict(enumerate(nb_scores(name, tree).macro_recall for tree, _ in steps)),
        }
        rows = [[kind, *curve.values()] for kind, curve in curves[name].items()]
        table([name, *range(len(steps))], rows)
    return {"curves": curves, "x": "passes", "y": "macro-recall"}


def harmonic(scores):
    """What He et al. call macro-F1."""
    precision, recall = scores.macro_precision, scores.macro_recall
    return 2 * precision * recall / (precision + recall)


def levels():
    curves, rows = {}, []
    for name in ("directory", *SHALLOW):
        curves[name], test = {}, pages_of(name)[1]
        for learner in ("hft", "hfw", "hcl"):
            model, training = fitted(name, learner)
            testing = min(timed(model.classify, test)[1] for _ in range(3))
            found = taxostream.evaluate(model, test)
            by_level = sorted(found.levels, key=lambda level: level.level)
            curves[name][learner] = {level.level: harmonic(level) for level in by_level}
            rare = found.rare.macro_f1 if found.rare else "–"
            scores = found.macro_precision, found.macro_recall, harmonic(found), found.macro_f1
            each = ", ".join(f"{score:.2f}" for score in curves[name][learner].values())
            rows.append([name, learner, *scores, rare, each, f"{training:.1f}", testing])
    header = ["macro-P", "macro-R", "He's F1", "macro-F1", "rare", "He's F1 by level"]
    table(["set", "learner", *header, "train s", "test s"], rows)
    return {"curves": curves, "x": "level", "y": "He et al.'s macro-F1"}


def draw(path, curves, x, y, scale="linear"):
    figure = Figure(figsize=(9.6, 3.2), layout="constrained")
    panels = figure.subplots(1, len(curves))
    for axes, (name, lines) in zip(panels, curves.items(), strict=True):
        for (label, line), marker in zip(lines.items(), "os^vD", strict=False):
            axes.plot(list(line), list(line.values()), marker=marker, markersize=4, label=label)
        ticks = list(max(lines.values(), key=len))
        axes.set(title=name, xlabel=x, xscale=scale)
        axes.set_xticks(ticks, map(str, ticks))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel(y)
    handles, labels = panels[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=len(labels), frameon=False)
    figure.savefig(path, dpi=90, metadata={"Software": None})


def main():
    experiments = {run.__name__: run for run in (targets, trees, passes, levels)}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(experiments)}")
    parser.add_argument("--plots", type=Path, help="a folder for papers-*.png")
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(experiments):
        parser.error(f"there is no experiment {unknown.pop()}")
    for name in options.experiments or experiments:
        print(f"## {name}\n")
        plot = experiments[name]()
        if plot and options.plots:
            draw(options.plots / f"papers-{name}.png", **plot)
    print(f"{time.process_time():.0f} CPU seconds in all")


if __name__ == "__main__":
    main()
