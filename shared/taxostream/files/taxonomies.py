"""Taxonomy files: reading any of their formats, and writing one that reads back the same."""

import re
from collections import Counter
from dataclasses import dataclass

import msgspec

from taxostream import codec
from taxostream.errors import InputError
from taxostream.files.problems import FileError, Problem
from taxostream.files.source import Origin, open_source, origin_name
from taxostream.files.taxonomy_json import JsonTaxonomy
from taxostream.files.taxonomy_rows import Entry, row_entries
from taxostream.taxonomy import Category, Taxonomy
from taxostream.taxonomy.derive import checked, spell_paths, split_labels
from taxostream.taxonomy.names import Names, fold, folded, path_id, quoted
from taxostream.taxonomy.tree import arrange

_JSON = re.compile(rb'\s*(\{|\[\s*["{\[\]])')
_NO_PARENT = ("", "0", "-1", "-", "null", "none", "na", "n/a", "nan", "\\n")


@dataclass(frozen=True)
class TaxonomyFile:
    """A taxonomy, with what only its file knows."""

    taxonomy: Taxonomy
    derived_ids: frozenset[str]
    """The ids that the file did not give, and that were made from paths."""
    lines: dict[str, int | None]
    notices: list[Problem]

    @property
    def has_ids(self) -> bool:
        """Whether the file carried ids of its own."""
        return len(self.derived_ids) < len(self.taxonomy)


def read_taxonomy(path: Origin) -> Taxonomy:
    """The taxonomy in a file, or InputError naming file and line."""
    return read_taxonomy_file(path).taxonomy


def read_taxonomy_file(path: Origin) -> TaxonomyFile:
    """As `read_taxonomy`, with the notices and where the ids came from."""
    found, errors = survey_taxonomy(path)
    if errors:
        raise FileError(*errors)
    return found


def format_taxonomy(taxonomy: Taxonomy) -> bytes:
    """Indented JSON that `read_taxonomy` reads back equal, order and former ids included."""
    return msgspec.json.format(codec.encode(taxonomy.to_json())) + b"\n"


def survey_taxonomy(path: Origin) -> tuple[TaxonomyFile, list[Problem]]:
    """The sound part of a taxonomy, and every error. FileError if the format is not understood."""
    builder = _Builder(origin_name(path))
    with open_source(path, builder.notices.append) as source:
        if source.suffix == ".json" or _JSON.match(source.head):
            stored = JsonTaxonomy(source)
            return builder.build(stored.entries, stored.merged, stored.retired), builder.errors
        rows = list(row_entries(source))
    builder.errors += [row for row in rows if isinstance(row, Problem)]
    return builder.build([row for row in rows if isinstance(row, Entry)], {}, []), builder.errors


class _Builder:
    """Gives every entry an id and a parent's id, and collects what is wrong."""

    def __init__(self, file: str) -> None:
        self._file = file
        self.errors: list[Problem] = []
        self.notices: list[Problem] = []

    def build(
        self, entries: list[Entry], merged: dict[str, str], retired: list[str]
    ) -> TaxonomyFile:
        if not entries and not self.errors:
            self._error(None, "it has no categories")
        linked = self._link_parents([entry for entry in entries if entry.parent is not None])
        entries = linked + self._link_paths([entry for entry in entries if entry.parent is None])
        categories, faults = arrange([Category(e.id, e.name, e.parent or None) for e in entries])
        for at, reason in faults:
            self._error(entries[at].line, reason)

        lines = {entry.id: entry.line for entry in reversed(entries)}
        for entry in entries:
            for old in entry.merged:
                if old in lines or merged.setdefault(old, entry.id) != entry.id:
                    reason = f"the merged id {quoted(old)} is still in use elsewhere; keep one"
                    self._error(entry.line, reason)
        taxonomy = Taxonomy(categories)
        if not self.errors:
            try:
                taxonomy = Taxonomy(categories, merged, retired)
            except InputError as error:
                self._error(None, str(error))
        self._compare_paths([entry for entry in linked if entry.id in taxonomy], taxonomy)
        self.errors.sort(key=lambda problem: problem.line or 0)
        derived = frozenset(entry.id for entry in entries if entry.is_derived)
        return TaxonomyFile(taxonomy, derived, lines, self.notices)

    def _link_parents(self, entries: list[Entry]) -> list[Entry]:
        """A parent is given by its id, or by its name where that is unique."""
        for entry in entries:
            if not entry.name and entry.path:
                entry.name = entry.path if isinstance(entry.path, str) else entry.path[-1]
        by_name = not any(entry.id and not entry.is_derived for entry in entries)
        for entry in entries:
            if by_name and not entry.id:
                entry.id, entry.is_derived = f"{entry.name} (line {entry.line})", True
        ids = {entry.id for entry in entries}
        loose_ids: dict[str, list[str]] = {}
        names: dict[str, list[str]] = {}
        for entry in entries:
            loose_ids.setdefault(fold(entry.id), []).append(entry.id)
            names.setdefault(fold(entry.name), []).append(entry.id)
        for entry in entries:
            if entry.parent and entry.parent not in ids:
                key = fold(entry.parent)
                # pandas writes a column of numbers that has blanks as 1.0.
                found = (
                    loose_ids.get(key) or loose_ids.get(key.removesuffix(".0")) or names.get(key)
                )
                if found and len(found) > 1:
                    reason = f"several categories are called {quoted(entry.parent)}; use ids"
                    self._error(entry.line, reason)
                if found or key in _NO_PARENT:
                    entry.parent = found[0] if found else ""
            if entry.parent == entry.id and entry.path == (entry.name,):
                entry.parent = ""
        if by_name:
            _name_by_path(entries)
        return entries

    def _link_paths(self, entries: list[Entry]) -> list[Entry]:
        """An entry for each path and for each ancestor that the file leaves out."""
        meaning = split_labels(entry.path for entry in entries if entry.path)
        listed = []
        for entry in entries:
            try:
                names = meaning.get(entry.path, ())
                # Levels may give the whole path, or only what is above the name.
                if entry.name and folded(names)[-1:] != (fold(entry.name),):
                    names = (*names, entry.name)
                listed.append((entry, checked(names)))
            except InputError as error:
                self._error(entry.line, str(error) if any(names) else "the category has no name")
        spelt = {folded(names): names for names in spell_paths(Counter(n for _, n in listed))}
        owners: dict[Names, Entry] = {}
        for entry, names in listed:
            owners.setdefault(folded(names), entry)
        done: dict[Names, Entry] = {}
        twins = []
        for entry, names in listed:
            key, parent = folded(names), ""
            for depth in range(1, len(key) + 1):
                if (step := key[:depth]) not in done:
                    owner = done[step] = owners.get(step) or Entry(entry.line)
                    owner.name, owner.parent, owner.is_derived = (
                        spelt[step][-1],
                        parent,
                        not owner.id,
                    )
                    owner.id = owner.id or path_id(spelt[step])
                parent = done[step].id
            if (first := done[key]) is not entry:
                first.merged += entry.merged
                if entry.id not in ("", first.id):
                    twins.append(Entry(entry.line, entry.id, first.name, first.parent))
                self._notice(entry.line, f"{quoted('/'.join(names))} is also on line {first.line}")
        return [*done.values(), *twins]

    def _compare_paths(self, entries: list[Entry], taxonomy: Taxonomy) -> None:
        for entry in entries:
            if isinstance(entry.path, tuple) and entry.path:
                path = taxonomy.path(entry.id)
                if folded(path[:-1]) not in (folded(entry.path[:-1]), folded(entry.path)):
                    self._notice(
                        entry.line,
                        f"the parent column makes this {quoted(' > '.join(path))} but the tier "
                        f"columns say {quoted(' > '.join(entry.path))}; the parent is followed",
                    )

    def _error(self, line: int | None, reason: str) -> None:
        self.errors.append(Problem(self._file, line, reason))

    def _notice(self, line: int | None, reason: str) -> None:
        self.notices.append(Problem(self._file, line, reason, "notice"))


def _name_by_path(entries: list[Entry]) -> None:
    """Replace the ids of entries that had none with their paths."""
    ids = {"": ""}
    for category in arrange([Category(e.id, e.name, e.parent or None) for e in entries])[0]:
        above = ids[category.parent] + "/" if category.parent else ""
        ids[category.id] = above + path_id([category.name])
    for entry in entries:
        entry.id, entry.parent = (
            ids.get(entry.id, entry.id),
            ids.get(entry.parent or "", entry.parent),
        )
