"""Progress on stderr: a bar on a terminal, an occasional line elsewhere, nothing for short work."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from taxostream.progress import Progress
from taxostream_services.cli.terminal import note
from taxostream_services.runtime.printable import printable

_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A callback for the library's `progress`. Print the report after leaving."""
    if not sys.stderr.isatty():
        yield _Lines()
        return
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.SpinnerColumn(),
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TextColumn("{task.fields[steps]}"),
        rich.TimeElapsedColumn(),
    )
    console = Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:

        def report(stage: str, done: int, total: int | None) -> None:
            steps, stage = _steps(done, total), printable(stage)
            if [(task.description, task.total) for task in bar.tasks] != [(stage, total)]:
                for task in bar.task_ids:
                    bar.remove_task(task)
                bar.add_task(stage, total=total, steps=steps)
            bar.update(bar.task_ids[0], completed=done, steps=steps)

        yield report


class _Lines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, stage: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last >= _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            note(f"{stage} {_steps(done, total)}".rstrip())


def _steps(done: int, total: int | None) -> str:
    if total:
        return f"{done:,} of {total:,}"
    return f"{done:,}" if done else ""
