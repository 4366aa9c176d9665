"""Pages from a file of any format, a batch at a time."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Generic, TypeVar, cast

from taxostream import codec, limits
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.files.columns import CONTENT, ColumnMap, Columns, gather, label_in_cell, listed
from taxostream.files.json_pages import JsonPages, P, is_spread
from taxostream.files.problems import Notify, Problem, unheeded
from taxostream.files.source import Origin, Source, is_damaged, open_source
from taxostream.files.tables import NOT_UTF8, Table, find_table, read_sheets
from taxostream.taxonomy.names import quoted

Answer = TypeVar("Answer")
_Record = tuple[int, P | Problem | None]
_Records = tuple[list[P | Problem], Sequence[int]]

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S*)")
_EXCEL_CELL = 32_767


@dataclass
class Batch(Generic[P]):
    """Records in input order with the line of each, and the same split into pages and problems."""

    file: str
    records: list[P | Problem]
    lines: Sequence[int]
    pages: list[P]
    problems: list[Problem]

    def merge(self, answers: list[Answer], failed: Callable[[Problem], Answer]) -> list[Answer]:
        """One answer a record, in input order, given one for each of `pages`."""
        if not self.problems:
            return answers
        rest = iter(answers)
        return [failed(r) if isinstance(r, Problem) else next(rest) for r in self.records]


def read_batches(
    origin: Origin,
    kind: type[P] = Page,  # type: ignore[assignment]
    *,
    columns: Columns | None = None,
    to_classify: bool = False,
    numbered: bool = True,
    notify: Notify = unheeded,
) -> Iterator[Batch[P]]:
    """Read pages in constant memory (a workbook excepted), never waiting to fill a batch.

    A bad record is a Problem in its batch; FileError means that reading cannot go on. A page
    without an id gets a hash of its content. With `to_classify` labels are ignored, a plain `.txt`
    file is one page a line, and the line number stands in for an id unless `numbered` is off.
    """
    by_line = to_classify and numbered
    with open_source(origin, notify) as source:
        for records, lines in _read(source, kind, columns or {}, to_classify):
            pages, problems = cast(list[P], records), []
            if Problem in set(map(type, records)):
                pages = [record for record in records if not isinstance(record, Problem)]
                problems = [record for record in records if isinstance(record, Problem)]
            if not all(map(attrgetter("id"), pages)):
                for line, record in zip(lines, records, strict=True):
                    if record.id == "" and not isinstance(record, Problem):
                        record.id = str(line) if by_line else codec.content_id(record)
            yield Batch(source.name, records, lines, pages, problems)


def _read(
    source: Source, kind: type[P], named: Columns, to_classify: bool
) -> Iterator[_Records[P]]:
    columns = ColumnMap(kind.__struct_fields__, named)
    json_pages = JsonPages(source, kind, columns, bool(named), to_classify)
    if is_spread(source.head):
        return _batched(source, json_pages.spread())
    start = source.head.lstrip()[:1]
    if start == b"{" or not start:
        return json_pages.by_line()
    has_json_lines = bool(re.search(rb'\n\{\s*"', source.head)) and not source.is_workbook
    if source.suffix in _JSON_SUFFIXES or (has_json_lines and not source.suffix):
        return json_pages.by_line()
    if not source.is_workbook:
        source.allow_any_encoding()
        if _FASTTEXT_LABEL.match(source.head.lstrip()[:100].decode(errors="replace")):
            return _batched(source, _text_pages(source, kind, to_classify))
    if table := find_table(source, read_sheets(source), columns.score):
        return _batched(source, _table_pages(source, table, kind, columns, to_classify))
    if not source.is_workbook:
        if re.search(rb"\s__label__", source.head) or (to_classify and source.suffix == ".txt"):
            return _batched(source, _text_pages(source, kind, to_classify))
        if has_json_lines or not source.suffix:
            return json_pages.by_line()
    reason = "no header row names a column title, text, html or url; add one, or map the columns"
    raise source.fail(1, reason)


def _batched(source: Source, numbered: Iterable[_Record[P]]) -> Iterator[_Records[P]]:
    records: list[P | Problem] = []
    lines: list[int] = []
    size = 0
    for line, record in numbered:
        if record is not None:
            records.append(record)
            lines.append(line)
            if not isinstance(record, Problem):
                size += len(record.text or "") + len(record.html or "") + len(record.title or "")
        is_full = len(records) >= limits.BATCH_PAGES or size >= limits.BATCH_BYTES // 2
        if records and (is_full or source.drained):
            yield records, lines
            records, lines, size = [], [], 0
    if records:
        yield records, lines


def _table_pages(
    source: Source, table: Table, kind: type[P], columns: ColumnMap, to_classify: bool
) -> Iterator[_Record[P]]:
    try:
        places = columns.locate(table.header, is_table=True)
    except InputError as error:
        raise source.fail(table.line, str(error)) from None
    # Feedback may be an id and a label alone.
    if places.keys().isdisjoint(CONTENT) and (kind is Page or "id" not in places):
        reason = f"none of {listed(table.header)} is title, text, html or url; map the columns"
        raise source.fail(table.line, reason)
    used = {at for positions in places.values() for at in positions}
    if unread := listed([name for at, name in enumerate(table.header) if at not in used]):
        source.notice(table.line, f"not read: {unread}; map a column to use it")
    if to_classify:
        places.pop("label", None)
    levels = columns.has_levels(table.header, places)

    for line, cells in table.rows:
        if isinstance(cells, Problem) or not cells:
            yield line, cells if isinstance(cells, Problem) else None
            continue
        if _EXCEL_CELL in map(len, cells):
            source.notice(line, f"a cell has {_EXCEL_CELL:,} characters, so Excel may have cut it")
        try:
            fields = gather(cells, places, levels)
            fields["label"] = label_in_cell(fields.get("label"))
            yield line, codec.convert(fields, kind)
        except InputError as error:
            id = cells[places["id"][0]].strip() if "id" in places else ""
            yield line, Problem(source.name, line, str(error), id=id or None)


def _text_pages(source: Source, kind: type[P], to_classify: bool) -> Iterator[_Record[P]]:
    """One page a line, with fastText's `__label__` anywhere in it."""
    for line, text in enumerate(source.text_lines(), 1):
        try:
            if len(text.encode(errors="replace")) > limits.EVENT_BYTES:
                raise InputError(codec.TOO_LONG)
            if is_damaged(text):
                raise InputError(NOT_UTF8)
            label = None if to_classify else _deepest(_FASTTEXT_LABEL.findall(text))
            fields = {"text": _FASTTEXT_LABEL.sub("", text).strip(), "label": label}
            yield line, codec.convert(fields, kind) if text.strip() else None
        except InputError as error:
            yield line, Problem(source.name, line, str(error))


def _deepest(labels: list[str]) -> str | None:
    """The one label of a line, which may also list that label's ancestors."""
    deepest = max(labels, key=len, default="")
    for label in labels:
        if label != deepest and not deepest.startswith((label + "/", label + ">")):
            both = f"{quoted(label)} and {quoted(deepest)}"
            raise InputError(f"the page has the labels {both}; keep one, or join levels as A/B")
    return deepest or None
