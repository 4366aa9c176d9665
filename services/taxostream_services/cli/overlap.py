"""Several threads on one stream, with the outcomes still in order."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


def overlap(
    items: Iterator[Item],
    work: Callable[[Item], Outcome],
    deliver: Callable[[Item, Outcome], None],
    threads: int,
) -> None:
    """Deliver each outcome without waiting for the next item, and none after an error.

    Each thread reads its own items. A thread for reading would move every object from one core to
    another, and be a third to wait for the GIL.
    """
    reading, stopped = threading.Lock(), threading.Event()
    latest: Future[None] | None = None

    def serve() -> None:
        nonlocal latest
        while True:
            with reading:
                if stopped.is_set() or (item := next(items, None)) is None:
                    return
                delivered: Future[None] = Future()
                before, latest = latest, delivered
            try:
                try:
                    outcome = work(item)
                finally:
                    if before:
                        before.result()
                deliver(item, outcome)
            except BaseException as error:
                stopped.set()
                delivered.set_exception(error)
                raise
            delivered.set_result(None)

    pool = ThreadPoolExecutor(threads)
    try:
        servers = [pool.submit(serve) for _ in range(threads)]
        ended = wait(servers, return_when=FIRST_EXCEPTION).done
        if latest:
            latest.result()
    finally:
        stopped.set()
        pool.shutdown(wait=False)  # After an error or Ctrl-C a thread may be waiting for input.
    for server in ended:
        server.result()
