"""The page that `evaluate --report` writes."""

from collections.abc import Sequence
from functools import partial

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from taxostream.evaluation.figures import Band, Bin, Evaluation, Level
from taxostream.reports import words
from taxostream.reports.moves import steps
from taxostream.reports.page import render
from taxostream.reports.plots import BLUE, GREY, ORANGE, plot
from taxostream.reports.tree import nest, tiles


def evaluation_report(found: Evaluation, subject: str) -> bytes:
    """One self-contained HTML page. `subject` names the model and the pages."""
    tree = nest(found.tree)
    return render(
        "evaluation.html",
        subject=subject,
        found=found,
        headline=words.headline(found),
        caveats=words.caveats(found),
        steps=steps(found.moves),
        tree=tree,
        tiles=list(tiles(tree, found.pages)),
        levels_plot=plot("Scores by level", partial(_levels, found.levels)),
        sizes_plot=plot("Macro-F1 by training pages", partial(_sizes, found.sizes)),
        reliability_plot=plot("Accuracy by confidence", partial(_reliability, found.reliability)),
    )


def _levels(levels: Sequence[Level], axes: Axes) -> None:
    depths = [level.level for level in levels]
    axes.plot(depths, [at.hierarchical_f1 for at in levels], "^:", c=GREY, label="Hierarchical F1")
    axes.plot(depths, [at.accuracy for at in levels], "s--", c=ORANGE, label="Accuracy")
    axes.plot(depths, [at.macro_f1 for at in levels], "o-", c=BLUE, label="Macro-F1")
    axes.set(xlabel="Level", xlim=(0.7, len(levels) + 0.3), ylim=(0, 1.04))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)


def _sizes(bands: Sequence[Band], axes: Axes) -> None:
    names = [words.band_name(band) for band in bands]
    bars = axes.bar(range(len(bands)), [b.macro_f1 for b in bands], 0.6, color=BLUE)
    axes.bar_label(bars, fmt="%.2f", padding=2)
    axes.set_xticks(range(len(bands)), names)
    axes.set(xlabel="Training pages in the category", ylabel="Macro-F1")
    axes.set(xlim=(-0.8, len(bands) - 0.2), ylim=(0, 1.08))


def _reliability(bins: Sequence[Bin], axes: Axes) -> None:
    pages = sum(bin.pages for bin in bins)
    shares = [bin.pages / pages for bin in bins]
    middles = [(bin.low + bin.high) / 2 for bin in bins]
    axes.bar(middles, shares, 0.06, color="#d5d9de", label="Share of answers")
    axes.plot((0, 1), (0, 1), "--", c=GREY, label="Ideal")
    confidence, accuracy = [bin.confidence for bin in bins], [bin.accuracy for bin in bins]
    axes.plot(confidence, accuracy, "o-", c=BLUE, label="Share right", clip_on=False)
    axes.set(xlabel="Confidence", xlim=(0, 1), ylim=(0, 1.04))
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0)
