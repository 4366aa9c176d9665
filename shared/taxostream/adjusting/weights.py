"""How much each label counts in training."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Final

from taxostream.drift.incidents import RETRACTED, drifted
from taxostream.feedback.corpus import Labelled
from taxostream.feedback.events import Incident

RECENT_TO_OLDER: Final = 5.0
MOST_WEIGHT: Final = 20.0


def recency_weights(labels: Sequence[Labelled], incidents: Iterable[Incident]) -> list[float]:
    """In a category that drifted, the labels since together count five times those before.

    A label weighs from 1 to `MOST_WEIGHT`, so the boost fades by itself as new labels come.
    """
    began: dict[str, int] = {}
    for incident in incidents:
        for category in drifted(incident) if incident.reason != RETRACTED else ():
            began[category] = min(incident.since, began.get(category, incident.since))
    sides = [(x.category, x.offset >= began.get(x.category, x.offset + 1)) for x in labels]
    counts = Counter(sides)
    return [
        min(
            MOST_WEIGHT,
            max(1.0, RECENT_TO_OLDER * counts[category, False] / counts[category, True]),
        )
        if recent
        else 1.0
        for category, recent in sides
    ]
