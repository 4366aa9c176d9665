"""What is wrong with a file, and where."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from taxostream.errors import InputError


class Problem(Struct, frozen=True):
    """An `error` keeps a record or file from being used; a `notice` is worth a look.

    `line` is None for the file as a whole. `id` is the page's, when that much could be read.
    """

    file: str
    line: int | None
    reason: str
    severity: Literal["error", "notice"] = "error"
    id: str | int | None = None

    def __str__(self) -> str:
        place = self.file if self.line is None else f"{self.file}, line {self.line}"
        return f"{place}: {self.reason}"


class FileError(InputError):
    """A file cannot be used. The message gives the first of its `problems`."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        others = len(self.problems) - 1
        more = f" (and {others:,} more, which `taxostream check` lists)" if others else ""
        return f"{self.problems[0]}{more}"


Notify = Callable[[Problem], None]
"""Called with each notice."""


def unheeded(notice: Problem) -> None:
    """Ignore a notice."""
