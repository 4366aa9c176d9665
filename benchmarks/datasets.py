"""The evaluation sets, which are not part of the project. `docs/benchmarks.md` describes them."""

import os
import random
import sys
from pathlib import Path

from msgspec.structs import replace

import taxostream
from taxostream import Page

FOLDER = Path(os.environ.get("BENCHMARK_DATA", Path(__file__).parents[2] / "shared" / "data"))
NAMES = ("directory", "directory-large", "dmoz", "wikipedia", "newsgroups", "chinese", "webkb")


def path(name: str, part: str) -> Path:
    if not FOLDER.is_dir():
        sys.exit(f"no evaluation sets in {FOLDER}; set BENCHMARK_DATA to their folder")
    return FOLDER / name / f"{part}.jsonl.gz"


def load(name: str) -> tuple[list[Page], list[Page]]:
    """A set's training pages and test pages."""
    return taxostream.read_pages(path(name, "train")), taxostream.read_pages(path(name, "test"))


def misplace(train: list[Page], test: list[Page], seed: int) -> tuple[list[Page], list[Page]]:
    """Hang a fifth of the leaf categories under the parent of some other leaf, in both parts."""
    paths = {tuple(page.label or ()) for page in train}
    inner = {path[:depth] for path in paths for depth in range(len(path))}
    leaves, taken, moved = sorted(paths - inner), paths | inner, {}
    chance = random.Random(seed)
    for leaf in chance.sample(leaves, len(leaves) // 5):
        for other in chance.choices(leaves, k=100):
            if (*other[:-1], leaf[-1]) not in taken:
                moved[leaf] = (*other[:-1], leaf[-1])
                taken.add(moved[leaf])
                break

    def relabel(page: Page) -> Page:
        label = tuple(page.label or ())
        return replace(page, label=list(moved.get(label, label)))

    return [*map(relabel, train)], [*map(relabel, test)]
