"""Sections of `interfaces.py` on the library. Each prints a table and returns its targets."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial

import datasets
from interfaces_bench import Bench
from measuring import megabytes, rate, table, target, thinned
from service_setup import Installation, messages

import taxostream
from taxostream import Model, Page
from taxostream.model import learners as all_learners

KINDS = {
    "directory": "short text",
    "newsgroups": "long text",
    "chinese": "Chinese",
    "webkb": "HTML",
}
SMALL, LARGE = "directory", "directory-large"


def _calls(model: Model, pages: list[Page]) -> list[str]:
    few = thinned(pages, 500)
    one = rate(lambda fresh: [model.classify([page]) for page in fresh], few, patience=0.5)
    rates = [
        rate(model.classify, pages, patience=0.5),
        rate(partial(model.classify, top=5), pages, patience=0.5),
        rate(partial(model.classify, explain=True), few, patience=0.5),
    ]
    return [f"{1e6 / one:,.0f} µs", *(f"{each:,.0f}" for each in rates)]


_CALLS = ["one page", "batch", "`top=5`", "`explain`"]


def calls(bench: Bench) -> list[list[str]]:
    rows = [
        [f"{kind} (`{name}`)", *_calls(bench.model(name), bench.pages(name))]
        for name, kind in KINDS.items()
    ]
    modern = thinned(taxostream.read_pages(datasets.FOLDER / "pages.jsonl.gz"), bench.most)
    rows.append(["modern HTML", *_calls(bench.model("webkb"), modern)])
    print("`classify`: CPU time for a call with one page, and pages per CPU second.\n")
    print(table(["pages", *_CALLS], rows))
    return []


def learners(bench: Bench) -> list[list[str]]:
    train, test = thinned(bench.pages("dmoz", "train"), 10_000), bench.pages("dmoz")
    rows = []
    for name in all_learners.NAMES:
        taxostream.train(train[:100], learner=name).warm(explain=True)
        start = time.process_time()
        model = taxostream.train(train, learner=name)
        seconds = time.process_time() - start
        model.warm(explain=True)
        rows.append([f"`{name}`", f"{seconds:.2f} s", *_calls(model, test)])
    print(f"Each learner, trained on {len(train):,} pages of `dmoz`.\n")
    print(table(["learner", "training, CPU", *_CALLS], rows))
    return []


def models(bench: Bench) -> list[list[str]]:
    rows, rates, sizes = [], {}, {}
    for name in (SMALL, LARGE):
        model, file = bench.model(name), bench.model_file(name)
        rates[name], sizes[name] = rate(model.classify, bench.pages(name)), file.stat().st_size
        start = time.process_time()
        model = taxostream.load(file)
        loaded = time.process_time()
        model.warm()
        steps = (f"{1000 * s:,.0f} ms" for s in (loaded - start, time.process_time() - loaded))
        size, each = f"{sizes[name] / 1e6:.1f} MB", f"{1e6 / rates[name]:.1f} µs"
        rows.append([f"`{name}`", f"{len(model.tree.leaves):,}", size, *steps, each])
    print("Models, in CPU time.\n")
    print(table(["set", "leaves", "file", "load", "warm", "a page"], rows))
    ratio = rates[SMALL] / rates[LARGE]
    return [
        target(f"time per page, `{LARGE}` over `{SMALL}`", ratio, "{:.2f}×", "≤", 1.5),
        target(f"model size, `{LARGE}`", sizes[LARGE] / 1e6, "{:.0f} MB", "≤", 150),
    ]


def resident(bench: Bench) -> list[list[str]]:
    rows, peaks = [], {}
    for name in (SMALL, LARGE):
        serving, swap, after, peaks[name] = _serve(bench.model(name), bench.pages(name))
        memory = (f"{figure:.0f} MB" for figure in (serving, after, peaks[name]))
        rows.append([f"`{name}`", f"{swap:.2f} s", *memory])
    print("`run classifier` on the embedded bus, through three new versions.\n")
    print(table(["set", "publish to swap", "resident", "after the swaps", "peak"], rows))
    return [target(f"classifier's peak memory, `{LARGE}`", peaks[LARGE], "{:.0f} MB", "≤", 500)]


def _serve(model: Model, pages: list[Page]) -> tuple[float, float, float, float]:
    sent, swaps = messages(pages, 20_000), []
    with Installation(None) as site:

        def work() -> float:
            wanted = site.results() + len(sent)
            site.bus.send("pages", sent)
            site.wait(lambda: site.results() >= wanted)
            return megabytes(pid, "VmRSS")

        def swap(new: Model) -> float:
            start = site.publish(new)
            site.wait(lambda: new.version in site.metrics(), pause=0.02)
            return time.perf_counter() - start

        site.publish(model)
        with site.running() as pid:
            before = work()
            for minutes in (1, 2, 3):
                later = datetime.now(UTC) + timedelta(minutes=minutes)
                swaps.append(swap(model.with_lineage(model.manifest.lineage, later)))
                after = work()
            return before, sorted(swaps)[1], after, megabytes(pid)
