"""Which labels to train on when they do not all fit in memory."""

from collections import Counter, deque
from collections.abc import Callable, Iterable

from taxostream.feedback.corpus import Labelled


def within_budget(
    labels: Callable[[], Iterable[Labelled]], most_pages: int, most_bytes: int
) -> list[Labelled]:
    """Each category's latest labels, up to the highest common quota that fits, oldest first.

    Only categories above the quota lose pages, and none loses its last. `labels` is read twice,
    so that no more than the result is ever held.
    """
    pages: Counter[str] = Counter()
    size: Counter[str] = Counter()
    for label in labels():
        pages[label.category] += 1
        size[label.category] += label.size

    def fits(quota: int) -> bool:
        kept = {category: min(count, quota) for category, count in pages.items()}
        weight = sum(size[category] * count / pages[category] for category, count in kept.items())
        return sum(kept.values()) <= most_pages and weight <= most_bytes

    quota, too_high = 1, max(pages.values(), default=1) + 1
    while too_high - quota > 1:
        middle = (quota + too_high) // 2
        quota, too_high = (middle, too_high) if fits(middle) else (quota, middle)
    latest: dict[str, deque[Labelled]] = {category: deque(maxlen=quota) for category in pages}
    for label in labels():
        latest[label.category].append(label)
    return sorted(label for own in latest.values() for label in own)
