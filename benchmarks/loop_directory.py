"""The loop on `directory` in time order, against retraining a fixed tree and against no change.

    python benchmarks/loop_directory.py [--seeds 1] [--develop]

The first half of the dated training pages is the seed corpus and the second the stream. The fixed
tree is retrained on every label so far at each moment when the adjuster ran, and always published.
`--develop` uses the first half alone, split again.
"""

import argparse
import json
from collections import Counter
from itertools import pairwise

from datasets import path

import taxostream
from taxostream.adjusting.adjuster import Options
from taxostream.replay import replay


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--develop", action="store_true")
    parser.add_argument("--search-seconds", type=float, default=Options().search_seconds)
    given = parser.parse_args()
    pages = [page for page in taxostream.read_pages(path("directory", "train")) if page.ts]
    pages.sort(key=lambda page: page.ts)
    pages = pages[: len(pages) // 2] if given.develop else pages
    corpus, stream = pages[: len(pages) // 2], pages[len(pages) // 2 :]
    taxonomy = taxostream.Taxonomy.from_labels(page.label for page in pages)
    options = Options(search_seconds=given.search_seconds, threads=1)
    for seed in range(given.seeds):
        found = replay(corpus, stream, taxonomy, options=options, random_seed=seed).findings
        moments, right = [0, *(int(d.at) for d in found.decisions), len(stream)], 0
        for start, end in pairwise(moments):
            model = taxostream.train(corpus + stream[:start], taxonomy, seed=seed, threads=1)
            for page, result in zip(
                stream[start:end], model.classify(stream[start:end]), strict=True
            ):
                right += result.category == taxonomy.resolve(page.label)
        for decision in found.decisions:
            print(f"{decision.at:>7,} {decision.trigger} {decision.outcome}: {decision.reason}")
        row = {
            "pages": len(stream),
            "adaptive": round(found.adaptive.accuracy, 4),
            "fixed tree": round(right / len(stream), 4),
            "frozen": round(found.frozen.accuracy, 4),
            "incidents": len(found.incidents),
            "runs": Counter(decision.outcome for decision in found.decisions),
        }
        print(json.dumps(row), flush=True)


if __name__ == "__main__":
    main()
