"""The entries of a taxonomy file that is a table, or has one path a line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from taxostream.errors import InputError
from taxostream.files.columns import listed
from taxostream.files.problems import Problem
from taxostream.files.source import Source, is_damaged
from taxostream.files.tables import (
    NOT_UTF8,
    Row,
    Table,
    column_key,
    find_table,
    level_columns,
    level_path,
    read_sheets,
    text_rows,
)
from taxostream.taxonomy.names import Names, tidy

_COLUMNS = {
    "id": ("id", "uniqueid", "categoryid", "code", "iabcode"),
    "parent": ("parentid", "parent", "parentcode", "parentcategoryid", "parentcategory"),
    "name": ("name", "categoryname", "iabcategory"),
    "path": ("path", "categorypath", "fullpath", "category", "label", "title"),
    "merged": ("merged", "mergedids"),
}
_KNOWN = {name for names in _COLUMNS.values() for name in names}
_ID_AND_PATH = re.compile(r"((?=\S*\d)\S++) [-–—] (.+)")
_NO_HEADER = "no header row names the columns id, parent and name, or path, or level 1; add one"


@dataclass
class Entry:
    """One category as a file gives it: by `parent` ("" at the top), by `path`, or by both."""

    line: int | None
    id: str = ""
    name: str = ""
    parent: str | None = None
    path: str | Names = ()
    merged: list[str] = field(default_factory=list)
    is_derived: bool = False
    """Whether `id` was made from the path."""


def row_entries(source: Source) -> Iterator[Entry | Problem]:
    """Every entry of a taxonomy that is not JSON."""
    if not source.is_workbook:
        source.allow_any_encoding()
    sheets = read_sheets(source)
    if table := find_table(source, sheets, _score):
        return _table_entries(source, table)
    if source.is_workbook:
        return _bare_entries(source, list(enumerate(next(iter(sheets.values()), []), 1)))
    numbered = re.match(rb'\s*"?\d+"?([\t,;])', source.head)
    if numbered or source.suffix in (".csv", ".tsv"):
        first = source.head.lstrip().partition(b"\n")[0]
        separator = next((s for s in "\t;," if s.encode() in first), "\t")
        return _bare_entries(source, list(text_rows(source, separator)))
    return _line_entries(source, list(enumerate(source.text_lines(), 1)))


def _score(header: Sequence[str]) -> int:
    keys = [key for key in map(column_key, header) if key]
    points = len(_KNOWN.intersection(keys)) + len(level_columns(keys))
    # A lone word is more often a category, such as `Code`, than a header.
    return points if len(keys) > 1 or keys in (["path"], ["category"], ["label"]) else 0


def _table_entries(source: Source, table: Table) -> Iterator[Entry | Problem]:
    keys = [column_key(cell) for cell in table.header]
    levels = level_columns(keys)
    places: dict[str, int] = {}
    for role, names in _COLUMNS.items():
        for name in names:
            if keys.count(name) > 1:
                raise source.fail(table.line, f'two columns are called "{name}"; keep one')
            if name in keys and keys.index(name) not in levels:
                places.setdefault(role, keys.index(name))
    if "parent" in places and "name" not in places and not levels and "path" in places:
        places["name"] = places.pop("path")
    if not levels and places.keys().isdisjoint(["name", "path"]):
        raise source.fail(table.line, f"none of {listed(table.header)} is name, path or level 1")
    used = {*places.values(), *levels}
    unread = listed([name for at, name in enumerate(table.header) if at not in used])
    if unread and not levels and places.keys().isdisjoint(["parent", "path"]):
        if "iabcode" not in keys:
            reason = f"no column is called parent; rename {unread} if it is that, or remove it"
            raise source.fail(table.line, reason)
    elif unread:
        source.notice(table.line, f"not read: {unread}")

    for line, cells in table.rows:
        if isinstance(cells, Problem):
            yield cells
        elif cells:
            cell = {role: cells[at].strip() for role, at in places.items()}
            entry = Entry(line, cell.get("id", ""), tidy(cell.get("name", "")), cell.get("parent"))
            entry.merged = list(filter(None, re.split(r"\s*[|;,]\s*", cell.get("merged", ""))))
            if "iabcode" in keys:
                # In IAB's first release the code says it all: IAB17-15 is under IAB17.
                entry.parent = entry.id.rpartition("-")[0]
            try:
                entry.path = tuple(level_path(cells[at] for at in levels)) or cell.get("path", ())
            except InputError as error:
                if entry.parent is None:
                    yield Problem(source.name, line, str(error))
                    continue
            yield entry


def _bare_entries(source: Source, rows: list[Row]) -> Iterator[Entry | Problem]:
    """A table without a header: paths in one column, or Google's number and then levels."""
    yield from (cells for _, cells in rows if isinstance(cells, Problem))
    filled = [(n, c) for n, c in rows if not isinstance(c, Problem) and any(map(str.strip, c))]
    if not any(cell.strip() for _, cells in filled for cell in cells[1:]):
        yield from _line_entries(source, [(line, cells[0]) for line, cells in filled])
        return
    for line, cells in filled:
        try:
            path = tuple(level_path(cells[1:]))
        except InputError:
            path = ()
        if not (cells[0].strip().isdigit() and path) or path[0].isdigit():
            raise source.fail(filled[0][0], _NO_HEADER)
        yield Entry(line, cells[0].strip(), path=path[0] if len(path) == 1 else path)


def _line_entries(source: Source, lines: list[tuple[int, str]]) -> Iterator[Entry | Problem]:
    """One path a line, with or without Google's `id - ` in front, or an indented outline."""
    yield from (Problem(source.name, line, NOT_UTF8) for line, text in lines if is_damaged(text))
    kept = [(n, t.rstrip()) for n, t in lines if tidy(t) and not re.match(r"\s*#(\s|$)", t)]
    if _is_outline([text for _, text in kept]):
        above: list[tuple[int, str]] = []
        for line, text in kept:
            indent = len(text.expandtabs(4)) - len(text.expandtabs(4).lstrip())
            above = [*(a for a in above[:100] if a[0] < indent), (indent, tidy(text))]
            yield Entry(line, path=tuple(name for _, name in above))
        return
    matches = [_ID_AND_PATH.fullmatch(tidy(text)) for _, text in kept]
    has_ids = 2 * sum(map(bool, matches)) > len(kept)
    for (line, text), match in zip(kept, matches, strict=True):
        if not has_ids:
            yield Entry(line, path=tidy(text))
        elif match:
            yield Entry(line, match[1], path=match[2])
        else:
            yield Problem(source.name, line, 'unlike the others it has no id; write "id - path"')


def _is_outline(lines: list[str]) -> bool:
    if not lines or lines[0][0].isspace() or any(" > " in line for line in lines):
        return False
    indented = [line for line in lines if line.startswith(("  ", "\t"))]
    tops = {tidy(line.partition("/")[0]) for line in lines if not line[0].isspace()}
    paths = sum("/" in line and tidy(line.partition("/")[0]) in tops for line in indented)
    return 2 * paths < len(indented)
