"""Python's cycle collector, set for a process that handles pages by the thousand."""

import gc


def calm_collector() -> None:
    """Call once everything is imported. By default, collecting costs more than classifying."""
    gc.freeze()  # or every few batches it walks all of Numba
    gc.set_threshold(50_000)  # a batch is thousands of objects, few of them in a cycle
