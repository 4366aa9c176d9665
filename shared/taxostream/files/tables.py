"""CSV, TSV and workbooks as rows of text under a header, which is found by its column names."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from taxostream import codec, limits
from taxostream.errors import InputError
from taxostream.files.problems import Problem
from taxostream.files.source import Source, is_damaged
from taxostream.taxonomy.names import fold, quoted

Row = tuple[int, list[str] | Problem]
"""The line on which a row starts, and its cells or the reason why it has none."""

Score = Callable[[Sequence[str]], int]
"""How many of a row's cells are known column names; 0 if it cannot be the header."""

NOT_UTF8 = "it has bytes that are not UTF-8, unlike the rest of the file; retype them"

_SEPARATORS = "\t,;|"
_HEADER_ROWS = 50
_HEADER_BYTES = 1 << 16
_LEVEL = re.compile(r"(?:category|label)?(?:level|tier|lvl|l|category|cat|label)(\d{1,2})")
_SUBCATEGORY = re.compile(r"(?:main|top|((?:sub)*))category")


@dataclass
class Table:
    """A header, and the rows under it: each as wide as the header, or empty if it is blank."""

    line: int
    header: list[str]
    rows: Iterator[Row]


def column_key(name: str) -> str:
    """What `Tier 1`, `tier_1` and ` TIER1` share."""
    return re.sub(r"(?<=.)[ _\-]", "", fold(name[:200]))


def level_columns(keys: Sequence[str]) -> list[int]:
    """The columns that hold one level of a path each, top level first."""
    levels = [(int(m[1]), at) for at, key in enumerate(keys) if (m := _LEVEL.fullmatch(key))]
    if not levels and "subcategory" in keys:
        found = enumerate(map(_SUBCATEGORY.fullmatch, keys))
        levels = [(len(match[1] or ""), at) for at, match in found if match]
    return [at for _, at in sorted(levels)]


def level_path(cells: Iterable[str]) -> list[str]:
    """The names in one row's level columns, or InputError if one is skipped."""
    names = [cell.strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    if "" in names:
        level = names.index("") + 1
        raise InputError(f"level {level} is blank above {quoted(names[-1])}; fill it in")
    return names


def find_table(source: Source, sheets: dict[str, list[list[str]]], score: Score) -> Table | None:
    """The table in the file, or among its `sheets`. Without a header, nothing is consumed."""
    if source.is_workbook:
        headers = {name: _best_row(rows, score) for name, rows in sheets.items()}
        best = max((points for points, _ in headers.values()), default=0)
        names = [name for name, (points, _) in headers.items() if points >= min(max(best, 1), 2)]
        if not names:
            return None
        if len(names) > 1:
            both = " and ".join(map(quoted, names))
            raise source.fail(None, f"the sheets {both} each hold a table; keep one a file")
        for name in sheets:
            if name != names[0] and sheets[name]:
                source.notice(None, f"the sheet {quoted(name)} is not read")
        return _under_header(source, enumerate(sheets[names[0]], 1), headers[names[0]][1])
    head = source.head[:_HEADER_BYTES].decode(errors="replace")
    headers = {sep: _best_row(_head_rows(head, sep), score) for sep in _SEPARATORS}
    separator = max(_SEPARATORS, key=lambda sep: (headers[sep][0], -headers[sep][1]))
    points, position = headers[separator]
    return _under_header(source, text_rows(source, separator), position) if points else None


def read_sheets(source: Source) -> dict[str, list[list[str]]]:
    """The cells of each visible sheet, as text; nothing if the file is no workbook."""
    if not source.is_workbook:
        return {}
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(source.whole()))
        return {
            sheet.name: _sheet_rows(book.get_sheet_by_name(sheet.name, load_merged_cells=True))
            for sheet in book.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
    except CalamineError as error:
        reason = f"cannot open it as a workbook ({error}); save it again as xlsx or CSV"
        raise source.fail(None, reason) from None


def text_rows(source: Source, separator: str) -> Iterator[Row]:
    """Every row of a CSV or TSV file."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.EVENT_BYTES))
    reader = _reader(source.text_lines(), separator)
    while True:
        line = reader.line_num + 1
        try:
            cells = next(reader, None)
            if cells is None:
                return
            text = "".join(cells)
            too_long = len(text.encode(errors="replace")) + len(cells) > limits.EVENT_BYTES
            reason = codec.TOO_LONG if too_long else NOT_UTF8 if is_damaged(text) else None
        except csv.Error as error:
            reason = 'a quotation mark is out of place; quote the whole cell and double each "'
            if "field limit" in str(error):
                reason = codec.TOO_LONG
            if reader.line_num > line:
                reason += f" (the row runs to line {reader.line_num})"
        yield line, cells or [] if reason is None else Problem(source.name, line, reason)


def _reader(lines: Iterable[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)


def _head_rows(head: str, separator: str) -> Iterator[list[str]]:
    reader = _reader(io.StringIO(head, newline=""), separator)
    for _ in range(_HEADER_ROWS):
        row: list[str] = []
        with suppress(csv.Error):
            row = next(reader, [])
        yield row


def _best_row(rows: Iterable[list[str]], score: Score) -> tuple[int, int]:
    """The score and position of the first row that is most like a header."""
    points = [score(row) for row in islice(rows, _HEADER_ROWS)] or [0]
    return max(points), points.index(max(points))


def _under_header(source: Source, rows: Iterator[Row], position: int) -> Table:
    above = list(islice(rows, position))
    line, header = next(rows)
    if isinstance(header, Problem):
        raise source.fail(line, header.reason)
    for at, cells in above:
        # One cell is a title, and the first of IAB's two header rows is mostly blank.
        if isinstance(cells, Problem) or sum(map(bool, cells)) > max(1, len(header) // 2):
            source.notice(at, f"this row is above the header on line {line}, and is not read")
    return Table(line, header, _squared(source, rows, header))


def _squared(source: Source, rows: Iterator[Row], header: list[str]) -> Iterator[Row]:
    width = len(header)
    for line, cells in rows:
        if isinstance(cells, Problem):
            yield line, cells
        elif not any(map(str.strip, cells)):
            yield line, []
        elif width > 1 and [cells[0].lstrip("\ufeff"), *cells[1:]] == header:
            source.notice(line, "this row repeats the header, and is not read")
            yield line, []
        elif any(map(str.strip, cells[width:])):
            reason = (
                f"the row has {len(cells)} cells and the header {width}; "
                "put quotation marks around a cell that holds the separator"
            )
            yield line, Problem(source.name, line, reason)
        else:
            yield line, cells[:width] + [""] * (width - len(cells))


def _sheet_rows(sheet: Any) -> list[list[str]]:
    """A cell merged downwards counts for each of its rows, as it does to the eye."""
    rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _cell_text(cell: object) -> str:
    return cell.isoformat() if hasattr(cell, "isoformat") else str(codec.number_as_text(cell))
