"""What `adjust` gains over `train` and over a flat tree, on test pages. Prints Markdown.

uv run python benchmarks/search.py [SET ...]
"""

import argparse
import multiprocessing
import resource
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

import datasets

import taxostream
from taxostream import Page, Taxonomy
from taxostream.taxonomy.routing import RoutingTree


def measure(name: str) -> tuple[list[float], str]:
    """Macro-F1 as given, flat, adjusted with the default settings, and adjusted; and the cost."""
    train, test = datasets.load(name)
    taxostream.adjust(train[:200], budget=5)  # Loads the kernels.
    start = time.perf_counter()
    adjusted = taxostream.adjust(train)
    seconds = time.perf_counter() - start
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    taxonomy: Taxonomy = adjusted.taxonomy
    flat = RoutingTree.flat(taxonomy, adjusted.tree.leaves)
    models = [taxostream.train(train, tree=tree) for tree in (None, flat, adjusted.tree)]
    scores = [taxostream.evaluate(model, test).macro_f1 for model in (*models, adjusted)]
    return scores, f"{len(adjusted.manifest.moves):,} | {seconds:.0f} s | {gigabytes:.1f} GB"


def won_back(train: list[Page], test: list[Page], seeds: int) -> None:
    given = taxostream.evaluate(taxostream.train(train), test).macro_f1
    print("\n| seed | as given | misplaced | adjusted | won back |\n|" + " --- |" * 5)
    for seed in range(seeds):
        pages, unseen = datasets.misplace(train, test, 100 + seed)
        low, high = (
            taxostream.evaluate(learn(pages), unseen).macro_f1
            for learn in (taxostream.train, taxostream.adjust)
        )
        share = (high - low) / (given - low)
        print(f"| {seed} | {given:.3f} | {low:.3f} | {high:.3f} | {share:.0%} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=datasets.NAMES)
    parser.add_argument("--seeds", type=int, default=3, help="of misplacing `directory`")
    options = parser.parse_args()
    print("| set | `train` | flat | found tree | `adjust` | moves | time | memory |")
    print("|" + " --- |" * 8)
    rows = []
    for name in options.sets:
        # A process for each set, so that the peak memory is its own.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            scores, cost = process.submit(measure, name).result()
        rows.append(scores)
        print(f"| `{name}` |", *(f"{score:.3f} |" for score in scores), cost, "|", flush=True)
    print("| mean |", *(f"{statistics.mean(c):.3f} |" for c in zip(*rows, strict=True)), "| | |")
    if options.seeds:
        won_back(*datasets.load("directory"), options.seeds)


if __name__ == "__main__":
    main()
