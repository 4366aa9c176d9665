"""Finding the categories that a set of labels implies, when no file gives their ids."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from taxostream import limits
from taxostream.errors import InputError
from taxostream.taxonomy.names import (
    Names,
    PathFinder,
    fold,
    folded,
    path_id,
    quoted,
    readings,
    split_arrows,
    split_slashes,
    tidy,
)


def checked(names: Iterable[str]) -> Names:
    """A path without blank levels or stray spaces; InputError if it is blank or past a limit."""
    path = tuple(filter(None, map(tidy, names)))
    if not path:
        raise InputError("the label is blank; give a category's id or the names along its path")
    if len(path) > limits.TAXONOMY_DEPTH:
        raise InputError(
            f"{quoted(path_id(path))} is {len(path):,} levels deep; "
            f"the limit is {limits.TAXONOMY_DEPTH}"
        )
    if len(path_id(path)) > limits.LABEL_CHARACTERS:
        raise InputError(f"{quoted(path_id(path))} is too long to be a label")
    return path


def split_labels(labels: Iterable[str | Names]) -> dict[str | Names, Names]:
    """The path that each distinct label means.

    One string cannot say whether `TV/Film` is a name or a path, so the others decide: among
    labels like `Sports > Golf` it is a name, unless `TV` is one of their top levels.
    """
    paths: dict[str | Names, Names] = {}
    strings = {}
    for label in labels:
        if isinstance(label, str):
            strings[label] = split_arrows(label)
        else:
            paths[label] = label
    arrows = {label for label, names in strings.items() if len(names) > 1}
    slashes = {label for label in strings if "/" in label}
    by_arrows = bool(arrows) and len(arrows) >= len(slashes)

    listed = _finder(paths.values())
    for label in arrows:
        if by_arrows or label not in slashes:
            paths[label] = listed(label) or strings[label]
    known = _finder(paths.values())
    tops = {folded(names)[:1] for names in paths.values()}
    tops |= {folded([label]) for label in strings if label not in slashes}
    for label in strings.keys() - paths.keys():
        names = split_slashes(label)
        is_name = by_arrows and len(names) > 1 and folded(names)[:1] not in tops
        paths[label] = known(label) or ((label,) if is_name else names)
    return paths


def spell_paths(counts: Mapping[Names, int]) -> list[Names]:
    """Every path and ancestor once, parents first, each name in its commonest spelling."""
    spellings: dict[Names, Counter[str]] = defaultdict(Counter)
    for names, count in counts.items():
        path = checked(names)
        key = folded(path)
        for depth, name in enumerate(path, 1):
            spellings[key[:depth]][name] += count
    spelt: dict[Names, Names] = {}
    for key, seen in sorted(spellings.items()):
        name = min(seen, key=lambda n: (-seen[n], n.isupper(), n == fold(n), n))
        spelt[key] = (*spelt.get(key[:-1], ()), name)
    return list(spelt.values())


def _finder(paths: Iterable[Names]) -> Callable[[str], Names | None]:
    """Looks a string up among `paths` and their ancestors, keeping its own spelling if it can."""
    known = {
        path_id(folded(names[:depth])): names[:depth]
        for names in sorted(paths)
        for depth in range(1, min(len(names), limits.TAXONOMY_DEPTH) + 1)
    }
    finder = PathFinder(known)

    def find(label: str) -> Names | None:
        found = finder.find(label)
        if len(found) != 1:
            return None
        own = (names for names in readings(label) if path_id(folded(names)) == found[0])
        return next(own, known[found[0]])

    return find
