"""Made-up pages whose topics are plain: each has its own words, its branch's and everyone's."""

import random

from taxostream import Page

BRANCHES = {
    "Sports": ["Basketball", "Football"],
    "News": ["Politics", "Economics"],
    "Arts": ["Movies", "Music"],
    "Games": ["Video", "Word"],
}
PATHS = [[branch, leaf] for branch, leaves in BRANCHES.items() for leaf in leaves]


def toy_pages(seed, each=30, words=12, length=10, paths=PATHS):
    """`length` words, out of `words`, for each name of a page's path and for the filler."""
    chance = random.Random(seed)

    def text(path):
        names = [name.lower() for name in (*path, "filler")]
        return " ".join(f"{n}x{chance.randrange(words)}" for n in names for _ in range(length))

    return [
        Page(id=f"{seed}-{'-'.join(path)}-{number}", text=text(path), label=path)
        for path in paths
        for number in range(each)
    ]
