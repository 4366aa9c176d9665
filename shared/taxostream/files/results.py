"""Results as CSV that a spreadsheet shows and never runs."""

import csv
import io
from collections.abc import Iterable

from taxostream import codec
from taxostream.events import Result

CSV_HEADER = (",".join(Result.__struct_fields__) + "\r\n").encode()

# Some spreadsheets also take the full-width signs for the start of a formula.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def format_csv(results: Iterable[Result]) -> bytes:
    """One row a result, in UTF-8, to follow `CSV_HEADER`. Alternatives and routes are JSON."""
    out = io.StringIO()
    # Quoting all text keeps a cell whole in a spreadsheet that splits at semicolons or tabs.
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows(
        (
            result.id if isinstance(result.id, int) else _inert(result.id),
            result.status,
            _inert(result.category or ""),
            _inert(" > ".join(result.path)),
            _inert(" > ".join(result.path_ids)),
            result.confidence,
            _inert(result.model),
            _inert(result.reason or ""),
            codec.encode(result.alternatives).decode() if result.alternatives else "",
            codec.encode(result.route).decode() if result.route else "",
        )
        for result in results
    )
    return out.getvalue().encode(errors="replace")


def _inert(text: str) -> str:
    is_formula = text.lstrip().startswith(_FORMULA_STARTS) or text.startswith(("\t", "\r", "\n"))
    return "'" + text if is_formula else text
