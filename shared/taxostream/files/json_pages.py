"""Pages from JSON Lines, and from JSON arrays."""

import codecs
import json
import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec

from taxostream import codec, limits
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.files.columns import CONTENT, ColumnMap, gather, listed
from taxostream.files.problems import Problem
from taxostream.files.source import Source

P = TypeVar("P", bound=Page)

# An array of objects that no further line follows, or objects indented over several lines.
_SPREAD = re.compile(rb"\s*+(?:\[(?![^\n]*\]\s*\n\s*\{)\s*+(?:\{|\]|\Z)|\{\s*\n\s+\")")
_BETWEEN = re.compile(r"[\s,\[\]]*")


class _Identified(msgspec.Struct):
    id: str | int | None = None


def is_spread(head: bytes) -> bool:
    """Whether the objects of a JSON file are laid out otherwise than one a line."""
    return bool(_SPREAD.match(head))


class JsonPages(Generic[P]):
    """Decodes one file's objects. The first shows whether their keys are the fields' names."""

    def __init__(
        self, source: Source, kind: type[P], columns: ColumnMap, mapped: bool, to_classify: bool
    ) -> None:
        self._to_classify = to_classify
        self._source = source
        self._kind = kind
        self._columns = columns
        self._is_mapped = mapped
        self._is_plain: bool | None = None
        self._layout = lru_cache(maxsize=64)(self._find_layout)

    def by_line(self) -> Iterator[tuple[list[P | Problem], range | list[int]]]:
        """The records and line numbers of each batch."""
        quick = codec.decoder(self._kind).decode
        start = 1
        for block in self._source.lines():
            # Equal batches, so that threads which take them in turn do not wait for each other.
            size = math.ceil(len(block) / math.ceil(len(block) / limits.BATCH_PAGES))
            for at in range(0, len(block), size):
                lines = block[at : at + size]
                numbers = range(start, start + len(lines))
                start = numbers.stop
                if self._is_plain is None:
                    self._record(numbers[0], lines[0])
                records: list[P | Problem] | None = None
                # Only a block's first line can be longer than the block.
                if self._is_plain and len(lines[0]) <= limits.EVENT_BYTES:
                    try:
                        records = list(map(quick, lines))
                    except codec.REFUSALS:
                        records = None
                if records is not None:
                    yield records, numbers
                elif kept := [n for n in numbers if lines[n - numbers[0]].strip()]:
                    yield [self._record(n, lines[n - numbers[0]]) for n in kept], kept

    def spread(self) -> Iterator[tuple[int, P | Problem | None]]:
        """Each object of an array with its line, and None whenever more input is needed."""
        scan = json.JSONDecoder(parse_int=str, strict=False).raw_decode
        blocks = codecs.iterdecode(self._source.blocks(), "utf-8", "surrogateescape")
        text, at, line, unclosed = "", 0, 1, 0
        while True:
            gap = _BETWEEN.match(text, at)
            assert gap
            unclosed += gap[0].count("[") - gap[0].count("]")
            line += gap[0].count("\n")
            at = gap.end()
            try:
                end = scan(text, at)[1]
            except RecursionError as error:
                raise self._source.fail(line, codec.reason(error)) from None
            except json.JSONDecodeError as error:
                self._source.drained = True
                yield line, None
                self._source.drained = False
                is_long = len(text) - at > limits.EVENT_BYTES
                if not is_long and (block := next(blocks, "")):
                    text, at = text[at:] + block, 0
                    continue
                if at == len(text) and not unclosed:
                    return
                reason = f"not valid JSON: {error.msg.lower()}; nothing after it can be read"
                if is_long and error.msg.startswith("Unterminated"):
                    reason = codec.TOO_LONG
                raise self._source.fail(line + text.count("\n", at, error.pos), reason) from None
            yield line, self._record(line, text[at:end].encode(errors="surrogateescape"))
            line += text.count("\n", at, end)
            at = end

    def _record(self, line: int, payload: bytes) -> P | Problem:
        try:
            if not self._is_plain:
                fields = codec.decode(payload, dict[str, Any])
                places, levels, is_plain = self._layout(tuple(fields))
                if self._is_plain is None:
                    self._is_plain = is_plain and not self._is_mapped
                    self._notice_unread(line, list(fields), places)
                if not self._is_plain:
                    return codec.convert(gather([*fields.values()], places, levels), self._kind)
            if self._to_classify:
                page = codec.decode_unlabelled(payload)
                return self._kind(page.id, page.title, page.text, page.html, page.url, page.ts)
            return codec.decode(payload, self._kind)
        except InputError as error:
            return Problem(self._source.name, line, str(error), id=_id_in(payload))

    def _find_layout(self, keys: tuple[str, ...]) -> tuple[dict[str, list[int]], bool, bool]:
        places = self._columns.locate(keys, is_table=False)
        if self._to_classify:
            places.pop("label", None)
        is_plain = all(keys[at[0]] == field for field, at in places.items())
        return places, self._columns.has_levels(keys, places), is_plain

    def _notice_unread(self, line: int, keys: list[str], places: dict[str, list[int]]) -> None:
        """Unknown keys are ignored and any may be left out, so a mistake would pass in silence."""
        if absent := self._columns.absent(keys):
            self._source.notice(line, f"no key {listed(absent)}; this record has {listed(keys)}")
        used = {at for positions in places.values() for at in positions}
        unread = listed([key for at, key in enumerate(keys) if at not in used])
        if unread and self._to_classify and places.keys().isdisjoint(CONTENT):
            self._source.notice(line, f"none of {unread} is title, text, html or url; map the keys")


def _id_in(payload: bytes) -> str | int | None:
    try:
        return codec.decode(payload, _Identified).id
    except InputError:
        return None
