"""Finding categories by a few letters of their paths."""

import re
import unicodedata
from functools import lru_cache

from taxostream.taxonomy import Taxonomy
from taxostream.taxonomy.names import fold

_MARKS = re.compile("[\u0300-\u036f]")
_BETWEEN = re.compile(r"[\s/>]+")


class Finder:
    def __init__(self, taxonomy: Taxonomy) -> None:
        self._taxonomy = taxonomy
        self._names = [_plain(category.name) for category in taxonomy]
        self._paths: list[str] = []
        for name, parent in zip(self._names, taxonomy.parents, strict=True):
            self._paths.append(f"{self._paths[parent]} {name}" if parent >= 0 else name)

    def find(self, query: str) -> list[str]:
        """The ids whose paths hold every word, in any case and accents; the best own name first."""
        whole = _plain(query[:200])
        words = whole.split()
        found = list(range(len(self._paths))) if words else []
        for word in words:
            found = [at for at in found if word in self._paths[at]]

        def rank(at: int) -> tuple[bool, int, int, int]:
            name, path = self._names[at], self._paths[at]
            own = sum([(word in name) + (f" {word}" in f" {name}") for word in words])
            return whole not in (name, path), -own, len(name), len(path)

        ids = [self._taxonomy.categories[at].id for at in sorted(found, key=rank)]
        if (id := query.strip()) in self._taxonomy:
            return [id, *(other for other in ids if other != id)]
        return ids


@lru_cache(2)
def finder_of(taxonomy: Taxonomy) -> Finder:
    return Finder(taxonomy)


def _plain(text: str) -> str:
    return _BETWEEN.sub(" ", _MARKS.sub("", unicodedata.normalize("NFKD", fold(text)))).strip()
