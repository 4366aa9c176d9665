"""Names as people spell them, and paths of names as people write them in one string."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property, lru_cache

Names = tuple[str, ...]
"""The names along a path, top level first."""

PILED_MARKS = re.compile(r"[^\w\x00-\x7f]{64}")
"""Finds accents piled on one letter, whose normalising takes the square of their number."""

_MOST_VISITS = 10_000
_OTHER_WIDTH = re.compile("[\uff01-\uffee]+")
_ESCAPE = re.compile("%(2[Ff5])")


def tidy(name: str) -> str:
    """`name` with composed accents and without stray spaces."""
    if not name.isascii():
        name = name.replace("\u200b", "").replace("\ufeff", "")
        name = unicodedata.normalize("NFC", PILED_MARKS.sub("\\g<0> ", name))
    return " ".join(name.replace("\0", " ").split())


def fold(name: str) -> str:
    """What all spellings of `name` share, whatever their case, width, spaces and accent form."""
    if not name.isascii():
        # Only here: elsewhere NFKC would make "x²" and "x2" one name.
        name = _OTHER_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), name)
    return tidy(tidy(name).casefold())


_fold_name = lru_cache(maxsize=4096)(fold)
"""Paths repeat the names at their top."""


def folded(names: Iterable[str]) -> Names:
    """What all spellings of a path share. Blank levels do not count."""
    return tuple(filter(None, (_fold_name(n) if len(n) < 200 else fold(n) for n in names)))


def quoted(text: str) -> str:
    """A user's text as a message shows it: quoted, on one line, and cut when long."""
    short = text if len(text) <= 200 else text[:200] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in short) + '"'


def path_id(names: Iterable[str]) -> str:
    """The id of a category that has none of its own: its path, with `%` and `/` escaped."""
    return "/".join(name.replace("%", "%25").replace("/", "%2F") for name in names)


def split_slashes(text: str) -> Names:
    """The names in `A/B`: the inverse of `path_id`."""
    return tuple(_ESCAPE.sub(lambda m: chr(int(m[1], 16)), name) for name in text.split("/"))


def split_arrows(text: str) -> Names:
    """The names in `A > B` or `A>B`. The `>` of `HTML > <select>` or `>50` is part of a name."""
    spaced = tidy(text).split(" > ")
    if len(spaced) > 1:
        return tuple(spaced)
    tight = spaced[0].split(">")
    return tuple(tight if all(tight) and "<" not in text else spaced)


def readings(label: str | Names) -> list[Names]:
    """The paths that a label may mean, likeliest first."""
    if isinstance(label, str):
        return [split_slashes(label), split_arrows(label), (label,)]
    return [label]


def _pieces(names: Names, separator: str) -> Names:
    return folded(separator.join(names).split(separator))


class PathFinder:
    """Finds categories by path. Each table is built when a label first needs it."""

    def __init__(self, paths: Mapping[str, Names]) -> None:
        self._paths = paths

    def find(self, label: str | Names) -> list[str]:
        """The ids of the closest kind of match: none, one, or several that it fits equally."""
        return next(filter(None, self._matches(label)), [])

    def nearest(self, label: str | Names) -> list[str]:
        """Up to three ids whose paths share the most letter triples with `label`."""
        wanted = _triples(label if isinstance(label, str) else "/".join(label))
        postings = self._triples
        shared: Counter[str] = Counter()
        visited = 0
        # The rarest triples say the most, and stopping early bounds the cost of any label.
        for triple in sorted(wanted & postings.keys(), key=lambda t: (len(postings[t]), t)):
            shared.update(postings[triple][:_MOST_VISITS])
            visited += len(postings[triple])
            if visited > _MOST_VISITS:
                break
        likeness = {}
        for id, _ in shared.most_common(60):
            triples = _triples("/".join(self._keys[id]))
            likeness[id] = len(wanted & triples) / (len(wanted) + len(triples))
        best = sorted(likeness, key=lambda id: -likeness[id])[:3]
        return [id for id in best if likeness[id] >= max(0.1, 0.97 * likeness[best[0]])]

    def _matches(self, label: str | Names) -> Iterator[list[str] | None]:
        paths = readings(label)
        yield from (self._exact.get(names) for names in paths)
        yield from (self._folded.get(folded(names)) for names in paths)
        if isinstance(label, str):
            # A separator inside a name was written bare, as in `Music/AC/DC`.
            yield self._slashed.get(_pieces((label,), "/"))
            yield self._arrowed.get(_pieces((label,), ">"))

    @cached_property
    def _keys(self) -> dict[str, Names]:
        fold_once = cache(fold)
        return {id: tuple(filter(None, map(fold_once, names))) for id, names in self._paths.items()}

    def _cut_at(self, separator: str) -> dict[Names, list[str]]:
        return _by_path(
            {
                id: _pieces(names, separator) if separator in "".join(names) else names
                for id, names in self._keys.items()
            }
        )

    @cached_property
    def _exact(self) -> dict[Names, list[str]]:
        return _by_path(self._paths)

    @cached_property
    def _folded(self) -> dict[Names, list[str]]:
        return _by_path(self._keys)

    @cached_property
    def _slashed(self) -> dict[Names, list[str]]:
        return self._cut_at("/")

    @cached_property
    def _arrowed(self) -> dict[Names, list[str]]:
        return self._cut_at(">")

    @cached_property
    def _triples(self) -> dict[str, list[str]]:
        """The categories that have each triple somewhere in their path."""
        postings = defaultdict(list)
        triples_once = cache(_triples)
        for id, names in self._keys.items():
            for triple in frozenset().union(*map(triples_once, names)):
                postings[triple].append(id)
        return postings


def _by_path(paths: Mapping[str, Names]) -> dict[Names, list[str]]:
    table: dict[Names, list[str]] = {}
    for id, names in paths.items():
        table.setdefault(names, []).append(id)
    return table


def _triples(path: str) -> set[str]:
    text = "/" + fold(path[-500:]).replace(" > ", "/") + "/"
    return {text[at : at + 3] for at in range(len(text) - 2)}
