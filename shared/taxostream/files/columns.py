"""Which columns of a table, or keys of a JSON object, hold which fields of a page."""

import ast
from collections.abc import Mapping, Sequence
from typing import Any

from taxostream import codec
from taxostream.errors import InputError
from taxostream.files.tables import column_key, level_columns, level_path
from taxostream.taxonomy.names import quoted

Columns = Mapping[str, str | Sequence[str]]
"""The user's column for a field. Several are the levels of `label`, or are joined as text."""

CONTENT = ("title", "text", "html", "url")

_OTHER_NAMES = {
    "id": ("pageid",),
    "text": ("content", "body", "description"),
    "url": ("link",),
    "ts": ("timestamp",),
    "label": ("labels", "category", "categoryid", "categorypath"),
}


class ColumnMap:
    """Matches a header to `fields`. Only tables are searched for the usual other names."""

    def __init__(self, fields: Sequence[str], columns: Columns) -> None:
        self._fields = fields
        self._named = {f: [c] if isinstance(c, str) else list(c) for f, c in columns.items()}
        for field in self._named:
            if field not in fields:
                raise InputError(f"a page has no field {quoted(field)}; use {', '.join(fields)}")
        self._named_keys = {column_key(n) for names in self._named.values() for n in names}
        others = (name for names in _OTHER_NAMES.values() for name in names)
        self._known = {*fields, *others, *self._named_keys}

    def score(self, header: Sequence[str]) -> int:
        """How many columns are known by name."""
        keys = [column_key(cell) for cell in header]
        return len(self._known.intersection(keys)) + len(level_columns(keys))

    def locate(self, header: Sequence[str], *, is_table: bool) -> dict[str, list[int]]:
        """The positions that feed each field, or InputError where that is unclear."""
        keys = [column_key(cell) for cell in header]
        free = ["" if key in self._named_keys else key for key in keys]
        places = {}
        for field in self._fields:
            if field in self._named:
                found = []
                for name in self._named[field]:
                    at = _only(header, keys, [column_key(name)], field)
                    if is_table and not at:
                        raise InputError(f"no column {quoted(name)}; it has {listed(header)}")
                    found += at
            else:
                is_key = not is_table and field in header and field in free
                found = [header.index(field)] if is_key else _only(header, free, [field], field)
                if not found and field == "label":
                    found = level_columns(free)
                if not found and is_table:
                    found = _only(header, free, _OTHER_NAMES.get(field, ()), field)
            if found:
                places[field] = found
        return places

    def absent(self, header: Sequence[str]) -> list[str]:
        """The names that the user mapped and that `header` lacks."""
        keys = set(map(column_key, header))
        return [n for names in self._named.values() for n in names if column_key(n) not in keys]

    def has_levels(self, header: Sequence[str], places: Mapping[str, list[int]]) -> bool:
        """Whether the label is spread over one column a level."""
        keys = [column_key(header[at]) for at in places.get("label", [])]
        return len(self._named.get("label", ())) > 1 or len(level_columns(keys)) > 1


def gather(values: Sequence[Any], places: Mapping[str, list[int]], levels: bool) -> dict[str, Any]:
    """One row's fields. A blank cell is a field left out."""
    fields = {}
    for field, positions in places.items():
        value = values[positions[0]]
        if len(positions) > 1 or (levels and field == "label"):
            cells = ["" if values[at] is None else values[at] for at in positions]
            texts = [str(codec.number_as_text(cell)) for cell in cells]
            value = level_path(texts) if field == "label" else "\n".join(filter(None, texts))
        if isinstance(value, str):
            value = value.strip()
        if value not in ("", []):
            fields[field] = value
    return fields


def label_in_cell(label: object) -> object:
    """A cell's label. pandas and others write a list as `['Sports', 'Golf']`."""
    if not (isinstance(label, str) and label.startswith(("['", '["')) and len(label) < 5_000):
        return label
    try:
        names = ast.literal_eval(label)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        names = None
    # Without commas, as NumPy prints a list, Python would glue the names together.
    if not isinstance(names, list) or (len(names) == 1 and "' '" in label):
        raise InputError(f"the label {quoted(label)} is no proper list; write it as A > B")
    return names


def listed(header: Sequence[str]) -> str:
    """Column names for a message."""
    return ", ".join(quoted(name) for name in header[:20] if name.strip())


def _only(header: Sequence[str], keys: list[str], wanted: Sequence[str], field: str) -> list[int]:
    found = [at for at, key in enumerate(keys) if key in wanted]
    if len(found) > 1:
        names = listed([header[at] for at in found])
        raise InputError(f"the columns {names} could each be the {field}; name just one {field}")
    return found
