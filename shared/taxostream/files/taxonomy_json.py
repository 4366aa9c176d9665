"""The entries of a taxonomy in JSON, nested or flat."""

import json
import re
from collections.abc import Iterator
from typing import Any

from taxostream import codec, limits
from taxostream.files.source import Source
from taxostream.files.tables import column_key
from taxostream.files.taxonomy_rows import Entry
from taxostream.taxonomy.names import Names, path_id, quoted, tidy

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*+"|[{}\n]')
_CHILDREN = ("children", "subcategories", "categories")
_SHAPE = 'write each category as {"id": ..., "name": ..., "children": [...]}'


class _Object(dict[str, Any]):
    line: int | None = None


class JsonTaxonomy:
    """`entries`, and the former ids that the file lists at its top: `merged` and `retired`."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self.merged: dict[str, str] = {}
        self.retired: list[str] = []
        top = self._parse()
        fields = _by_key(top) if isinstance(top, dict) else {}
        if isinstance(fields.get("categories"), list) and "id" not in fields:
            top = fields["categories"]
            merged = fields.get("merged") or {}
            if not isinstance(merged, dict):
                raise source.fail(None, 'write "merged" as {"former id": "id"}')
            self.merged = {old: self._text(new, "merged", None) for old, new in merged.items()}
            self.retired = self._texts(fields.get("retired"), "retired", None)
        elif "name" not in fields and isinstance(fields.get("children"), list):
            top = fields["children"]
        self.entries = list(self._walk(top, "", (), None))

    def _parse(self) -> Any:
        try:
            text = codec.repaired(self._source.whole()).decode()
            lines = _object_lines(text)

            def place(pairs: list[tuple[str, Any]]) -> _Object:
                found = _Object(pairs)
                found.line = next(lines, None)
                if len(found) < len(pairs):
                    raise self._source.fail(found.line, "an object has a key twice; keep one")
                return found

            return json.loads(text, object_pairs_hook=place, parse_int=str)
        except json.JSONDecodeError as error:
            raise self._source.fail(error.lineno, f"not valid JSON: {error.msg.lower()}") from None
        except (UnicodeDecodeError, RecursionError) as error:
            raise self._source.fail(None, codec.reason(error)) from None

    def _walk(self, node: Any, parent: str, above: Names, line: int | None) -> Iterator[Entry]:
        if node in (None, [], {}):
            return
        if len(above) >= limits.TAXONOMY_DEPTH:
            raise self._source.fail(line, f"it is deeper than the limit of {len(above)} levels")
        for item in node if isinstance(node, list) else [node]:
            if isinstance(item, str):
                if above:
                    yield from self._category({"name": item}, parent, above, line)
                else:
                    yield Entry(line, path=item)
            elif not isinstance(item, _Object):
                raise self._source.fail(line, f"this is no category; {_SHAPE}")
            elif any(isinstance(_by_key(item).get(key), str | float) for key in ("name", "id")):
                yield from self._category(_by_key(item), parent, above, item.line)
            else:
                for name, below in item.items():
                    if isinstance(below, str) or _is_named(below):
                        reason = f"{quoted(name)} could be an id or a name; {_SHAPE}"
                        raise self._source.fail(item.line, reason)
                    fields = {"name": name, "children": below}
                    yield from self._category(fields, parent, above, item.line)

    def _category(
        self, fields: dict[str, Any], parent: str, above: Names, line: int | None
    ) -> Iterator[Entry]:
        name = tidy(self._text(fields.get("name"), "name", line))
        id = self._text(fields.get("id"), "id", line)
        merged = self._texts(fields.get("merged"), "merged", line)
        entry = Entry(line, id, name, parent, merged=merged)
        if not above:
            entry.parent = self._text(fields.get("parent", fields.get("parentid")), "parent", line)
        if not id and (above or not entry.parent):
            entry.id, entry.is_derived = path_id((*above, name)), True
        yield entry
        for key, value in fields.items():
            if key in _CHILDREN:
                yield from self._walk(value, entry.id, (*above, name), line)
            elif isinstance(value, list) and any(map(_is_named, value)):
                raise self._source.fail(line, f"{quoted(key)} seems to hold categories; {_SHAPE}")

    def _text(self, value: Any, key: str, line: int | None) -> str:
        text = "" if value is None else codec.number_as_text(value)
        if not isinstance(text, str):
            raise self._source.fail(line, f'"{key}" must be text or a number')
        return text.strip()

    def _texts(self, value: Any, key: str, line: int | None) -> list[str]:
        values = value if isinstance(value, list) else [value]
        return list(filter(None, (self._text(item, key, line) for item in values)))


def _by_key(item: dict[str, Any]) -> dict[str, Any]:
    return {column_key(key): value for key, value in item.items()}


def _is_named(node: Any) -> bool:
    return isinstance(node, dict) and isinstance(_by_key(node).get("name"), str)


def _object_lines(text: str) -> Iterator[int]:
    """The line on which each object opens, in the order in which the parser closes them."""
    line, opened = 1, []
    for token in _TOKEN.finditer(text):
        if token[0] == "\n":
            line += 1
        elif token[0] == "{":
            opened.append(line)
        elif token[0] == "}" and opened:
            yield opened.pop()
