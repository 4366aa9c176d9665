"""A file or stream as blocks and lines of UTF-8, read no further ahead than has arrived."""

import codecs
import gzip
import io
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from taxostream import limits
from taxostream.files.problems import FileError, Notify, Problem

Origin = str | os.PathLike[str] | BinaryIO
"""A path, or a binary stream such as `sys.stdin.buffer`."""

_BLOCK_BYTES = limits.MIB
_WIDE_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class Source:
    """One pass over a file. `head` is its start, from which readers tell the format."""

    def __init__(self, name: str, suffix: str, blocks: Iterator[bytes], notify: Notify) -> None:
        self.name = name
        self.suffix = suffix
        self.head = b""
        self.drained = False
        """Whether `text_lines` would have to wait for its next line."""
        self._notify = notify
        self._blocks = blocks
        self._read_head()
        self.is_workbook = self.head.startswith(_WORKBOOKS)
        # Without a zero byte, what looks like UTF-16's mark may be a damaged first record.
        is_wide = self.head.startswith(_WIDE_MARKS) and 0 in self.head
        if not self.is_workbook and (is_wide or self.head[:8].count(0) >= 4):
            self._blocks = self._transcoded(self.head, blocks)
            self._read_head()
        self.head = self.head.removeprefix(codecs.BOM_UTF8)

    def fail(self, line: int | None, reason: str) -> FileError:
        """The error to raise when reading cannot go on."""
        return FileError(Problem(self.name, line, reason))

    def notice(self, line: int | None, reason: str) -> None:
        """Tell the caller of something that does not stop the reading."""
        self._notify(Problem(self.name, line, reason, "notice"))

    def allow_any_encoding(self) -> None:
        """For formats that, unlike JSON, do not prescribe UTF-8."""
        self._blocks = self._recognised(self.blocks())
        self._read_head()

    def blocks(self) -> Iterator[bytes]:
        """The whole content, in pieces of any size."""
        return chain([self.head], self._blocks)

    def whole(self) -> bytes:
        """The whole content, for what cannot be read in pieces."""
        content = io.BytesIO()
        for block in self.blocks():
            content.write(block)
            if content.tell() > limits.WHOLE_FILE_BYTES:
                most = limits.WHOLE_FILE_BYTES // limits.MIB
                raise self.fail(None, f"a workbook or taxonomy may have {most} MiB; this has more")
        return content.getvalue()

    def lines(self) -> Iterator[list[bytes]]:
        """The lines, with their ends, of each block. One past the limit is cut just beyond it."""
        rest = b""
        for block in self.blocks():
            lines = (rest + block).splitlines(keepends=True)
            if lines and len(lines[0]) > limits.EVENT_BYTES:
                lines[0] = lines[0][: limits.EVENT_BYTES] + lines[0][-1:]
            # A carriage return may be half of a CRLF.
            rest = lines.pop() if lines and not lines[-1].endswith(b"\n") else b""
            if lines:
                yield lines
        if rest:
            yield [rest]

    def text_lines(self) -> Iterator[str]:
        """Each line, with bytes that are not UTF-8 as surrogates: see `is_damaged`."""
        for lines in self.lines():
            for left, line in zip(range(len(lines) - 1, -1, -1), lines, strict=True):
                self.drained = not left
                yield line.decode(errors="surrogateescape")

    def _read_head(self) -> None:
        self.head = b""
        for block in self._blocks:
            self.head += block
            if len(self.head) >= _BLOCK_BYTES or b"\n" in self.head.lstrip():
                break

    def _recognised(self, blocks: Iterator[bytes]) -> Iterator[bytes]:
        """Passes ASCII through, and takes the encoding from the first block that is not."""
        for block in blocks:
            if block.isascii():
                yield block
                continue
            # A few stray bytes in UTF-8 are damage to report, not a sign of another encoding.
            text = codecs.getincrementaldecoder("utf-8")("replace").decode(block)
            stray = text.count("\ufffd")
            if stray <= len(text) - len(text.encode("ascii", "ignore")) - stray:
                yield from chain([block], blocks)
            else:
                yield from self._transcoded(block, blocks)

    def _transcoded(self, first: bytes, rest: Iterable[bytes]) -> Iterator[bytes]:
        import chardet

        encoding = chardet.detect(first, max_bytes=len(first), prefer_superset=True)["encoding"]
        if encoding is None:
            raise self.fail(None, "it is not text; give JSON Lines, CSV, TSV or xlsx")
        if not encoding.lower().startswith("utf"):
            self.notice(None, f"it is not UTF-8, and was read as {encoding}")
        try:
            yield from map(str.encode, codecs.iterdecode(chain([first], rest), encoding))
        except UnicodeError:
            reason = f"it starts as {encoding} but does not go on so; save it as UTF-8"
            raise self.fail(None, reason) from None


def is_damaged(text: str) -> bool:
    """Whether text from `Source.text_lines` had bytes that are not UTF-8."""
    return not text.isascii() and text.encode(errors="ignore").decode() != text


def origin_name(origin: Origin) -> str:
    """What messages call a path or stream."""
    return os.fspath(origin) if isinstance(origin, str | os.PathLike) else "standard input"


@contextmanager
def open_source(origin: Origin, notify: Notify) -> Iterator[Source]:
    """Open a path, or borrow a stream, gzipped or not. Failures to read raise FileError."""
    with ExitStack() as stack:
        stream: Any = origin
        name, suffix = origin_name(origin), ""
        if isinstance(origin, str | os.PathLike):
            suffix = Path(name.lower().removesuffix(".gz")).suffix
            with _reading(name):
                stream = stack.enter_context(Path(name).open("rb"))
        elif not hasattr(stream, "peek"):
            stream = io.BufferedReader(stream)
            stack.callback(stream.detach)
        yield Source(name, suffix, _blocks(name, stream), notify)


def _blocks(name: str, stream: io.BufferedReader) -> Iterator[bytes]:
    with _reading(name):
        is_gzip = stream.peek(2).startswith(b"\x1f\x8b")
        read = gzip.GzipFile(fileobj=stream).read if is_gzip else stream.read1
        yield from iter(partial(read, _BLOCK_BYTES), b"")


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise FileError(
            Problem(name, None, "the gzip data is cut or damaged; copy it again")
        ) from None
    except OSError as error:
        raise FileError(Problem(name, None, f"cannot read it: {error.strerror}")) from None
