"""The tables and the plot of `peers.py`. Results are figures by set, then by contestant."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean, geometric_mean

from measuring import table, target, targets
from peers_models import ACCURATE, ADJUST, CONTESTANTS, FASTTEXT, PEERS, TRAIN

Results = dict[str, dict[str, dict]]

MODERN = "modern pages"
HTML = ("webkb", MODERN)
TIMES, SCORE = "{:.2f}×", "{:.3f}"
LEAST_F1 = {"directory": 0.365, "dmoz": 0.795, "newsgroups": 0.84}
COLOURS = ("#c8302b", "#f0928e", "#2166ac", "#4aa3c7", "#2d8a5b", "#8064a2", "#555b63", "#a5abb3")


def markdown(results: Results, names: list[str]) -> str:
    def grid(sets: Results, cell: Callable[[dict], str]) -> str:
        rows = [
            [f"`{name}`", *(row[who].get("failure") or cell(row[who]) for who in names)]
            for name, row in sets.items()
        ]
        return table(["set", *names], rows)

    def prediction(found: dict) -> str:
        score = f"{found['macro_f1']:.3f} · " if "macro_f1" in found else ""
        return f"{score}{float(format(found['rate'], '.3g')):,.0f}"

    def training(found: dict) -> str:
        notes = " (earlier run)" * found.get("reused", False)
        notes += " (search out of time)" * (not found.get("search_finished", True))
        seconds = f"{found['train_cpu']:.1f} · {found['train_wall']:.1f}"
        return f"{seconds} · {found['train_megabytes']:,.0f}{notes}"

    timed = dict(results)
    if "webkb" in results:
        timed[MODERN] = {
            who: found if "failure" in found else {"rate": found["modern_rate"]}
            for who, found in results["webkb"].items()
        }
    finished = {
        name: {who: found for who, found in row.items() if "failure" not in found}
        for name, row in timed.items()
    }
    return "\n".join(
        [
            f"Macro-F1 · pages per CPU second. `{MODERN}` go through the models of `webkb`.\n",
            grid(timed, prediction),
            "Training on one core: CPU seconds · wall seconds · peak MB of the process.\n",
            grid(results, training),
            "Each comparison is with the peers that finished.\n",
            targets([*_of_adjust(finished), *_of_train(finished)]),
        ]
    )


def _against(results: Results, figure: str, peers: list[str]) -> dict[str, tuple[float, float]]:
    """For each set, the figure of `adjust` and the highest among `peers`."""
    return {
        name: (row[ADJUST][figure], max(theirs))
        for name, row in results.items()
        if figure in row.get(ADJUST, {})
        and (theirs := [row[who][figure] for who in peers if who in row])
    }


def _of_adjust(results: Results) -> Iterator[list[str]]:
    leads = {name: a - b for name, (a, b) in _against(results, "macro_f1", PEERS).items()}
    if leads:
        what = "`adjust`: macro-F1 over the best peer"
        yield target(f"{what}, mean of {len(leads)}", fmean(leads.values()), "{:+.3f}", "≥", 0.03)
        for name, lead in leads.items():
            yield target(f"{what}, `{name}`", lead, "{:+.3f}", "≥", -0.01)
    small, large = (results.get(name, {}).get(ADJUST) for name in ("directory", "directory-large"))
    if small:
        yield target("`adjust`: macro-F1, `directory`", small["macro_f1"], SCORE, "≥", 0.4)

    what = "`adjust`: speed over the fastest accurate peer"
    ratios = {name: a / b for name, (a, b) in _against(results, "rate", ACCURATE).items()}
    if text := [ratio for name, ratio in ratios.items() if name not in HTML]:
        mean = geometric_mean(text)
        yield target(f"{what}, geometric mean of {len(text)} text sets", mean, TIMES, "≥", 10)
    for name, ratio in ratios.items():
        yield target(f"{what}, `{name}`", ratio, TIMES, "≥", 4 if name in HTML else 3)
    for name, (ours, theirs) in _against(results, "rate", FASTTEXT).items():
        what = f"`adjust`: speed over the faster fastText, `{name}`"
        yield target(what, ours / theirs, TIMES, "≥", 2)

    if small and large:
        what = "`adjust`: time per page, `directory-large` over `directory`"
        yield target(what, small["rate"] / large["rate"], TIMES, "≤", 1.5)
    if large:
        what = "`adjust`: model size, `directory-large`"
        yield target(what, large["model_megabytes"], "{:.0f} MB", "≤", 150)


def _of_train(results: Results) -> Iterator[list[str]]:
    for name, least in LEAST_F1.items():
        row = results.get(name, {})
        if not (ours := row.get(TRAIN)):
            continue
        yield target(f"`train`: macro-F1, `{name}`", ours["macro_f1"], SCORE, "≥", least)
        error = ours["calibration_error"]
        yield target(f"`train`: calibration error, `{name}`", error, SCORE, "≤", 0.05)
        if "flat-SVM" in row and name != "dmoz":
            ratio = ours["rate"] / row["flat-SVM"]["rate"]
            yield target(f"`train`: speed over the flat SVM, `{name}`", ratio, TIMES, "≥", 3)
    row = results.get("directory", {})
    if ours := row.get(TRAIN):
        what = "`train` on `directory`"
        for who, sign, bound in (("HiClass", "≥", 5), ("flat-SVM", ">", 1)):
            if who in row:
                ratio = row[who]["train_cpu"] / ours["train_cpu"]
                yield target(f"{what}: CPU time of {who} over ours", ratio, TIMES, sign, bound)
        yield target(f"{what}: peak memory", ours["train_megabytes"], "{:,.0f} MB", "<", 2000)


def plot(results: Results, file: Path) -> None:
    """A panel for each set, with speed across and macro-F1 up."""
    from matplotlib.figure import Figure
    from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullFormatter

    rows = math.ceil((len(results) + 1) / 4)
    figure = Figure(figsize=(10, 0.4 + 2.4 * rows), layout="constrained")
    panels, marks = list(figure.subplots(rows, 4).flat), {}
    for axes, (name, row) in zip(panels, results.items(), strict=False):
        for who, colour, shape in zip(CONTESTANTS, COLOURS, "**osD^vv", strict=True):
            if "rate" in row.get(who, {}):
                size, layer = (170, 3 + (who == ADJUST)) if shape == "*" else (36, 2)
                point = row[who]["rate"], row[who]["macro_f1"]
                marks[who] = axes.scatter(*point, size, colour, marker=shape, zorder=layer)
        axes.set_xscale("log")
        axes.margins(0.15)
        axes.set_title(name, fontsize=10)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.yaxis.set_major_locator(MaxNLocator(5, steps=(1, 2, 5, 10)))
        axes.tick_params(labelsize=8)
        axes.grid(color="#e6e8eb")
        axes.spines[["top", "right"]].set_visible(False)
    for axes in panels[len(results) :]:
        axes.axis("off")
    shown = [who for who in CONTESTANTS if who in marks]
    names = [who.replace("-", " ") for who in shown]
    panels[len(results)].legend([marks[who] for who in shown], names, loc="center", frameon=False)
    figure.supxlabel("pages per CPU second, from raw strings (log scale)", fontsize=10)
    figure.supylabel("macro-F1", fontsize=10)
    file.parent.mkdir(exist_ok=True)
    figure.savefig(file, dpi=100)
