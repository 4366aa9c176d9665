"""Data to stdout, notes to stderr. Users' text is never markup or an escape sequence."""

import sys
from collections.abc import Iterable, Sequence

from taxostream_services.runtime.printable import printable


def write(data: bytes) -> None:
    """Send JSON or CSV to stdout at once, exactly as it is unless a terminal would obey it."""
    if sys.stdout.isatty():
        lines = data.decode(errors="replace").replace("\r\n", "\n").split("\n")
        data = "\n".join(map(printable, lines)).encode()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def write_json(report: object) -> None:
    """What `--json` prints: one document, indented on a terminal."""
    import msgspec

    from taxostream import codec

    data = codec.encode(report)
    write((msgspec.json.format(data) if sys.stdout.isatty() else data) + b"\n")


def say(*lines: str) -> None:
    """Lines of a report, on stdout."""
    text = "".join(printable(line) + "\n" for line in lines)
    write(text.encode(sys.stdout.encoding, errors="replace"))


def note(message: object) -> None:
    """A line for whoever is watching, on stderr."""
    print(printable(str(message)), file=sys.stderr, flush=True)


def table(rows: Iterable[Sequence[object]], header: Sequence[str] = ()) -> None:
    """Aligned columns on stdout. No cell is cut or wrapped, so lines can be searched and copied."""
    from rich.cells import cell_len

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    if header:
        cells.insert(0, [name.upper() for name in header])
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def line(row: list[str]) -> str:
        padded = (c + " " * (width - cell_len(c)) for c, width in zip(row, widths, strict=True))
        return "  ".join(padded).rstrip()

    say(*map(line, cells))
