"""The true labels of test pages as numbers, also those that the model's taxonomy lacks."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from taxostream.errors import InputError
from taxostream.evaluation.figures import MissingLabel
from taxostream.events import Page
from taxostream.taxonomy import LabelError, Taxonomy
from taxostream.taxonomy.derive import checked, split_labels
from taxostream.taxonomy.names import Names, fold, quoted


class Labels:
    """The taxonomy's categories by their index, followed by one for each missing label.

    A missing label hangs under as much of its path as the taxonomy has. No model can answer with
    it, yet "Sports > Golf" for a page about "Sports > Curling" is right at the top level.
    Raises InputError for a page without a label, and if the taxonomy has none of the labels.
    """

    def __init__(self, pages: Sequence[Page], taxonomy: Taxonomy) -> None:
        if not pages:
            raise InputError("there are no pages to evaluate on; give some with labels")
        self.ids: list[str | None] = [category.id for category in taxonomy]
        self.names = [category.name for category in taxonomy]
        self.parents = list(taxonomy.parents)
        self.missing: list[MissingLabel] = []
        """The one with most pages first."""

        labels = [_label(page) for page in pages]
        counts = Counter(labels)
        numbers = {}
        errors = {}
        for label in counts:
            try:
                numbers[label] = taxonomy.index[taxonomy.resolve(label)]
            except LabelError as error:
                errors[label] = error
        if not numbers:
            raise InputError(
                "none of the pages' labels is in the model's taxonomy: "
                f"{errors[counts.most_common(1)[0][0]]}"
            )
        if errors:
            numbers |= self._graft(errors, counts)
        self.truth = np.array([numbers[label] for label in labels])
        """Each page's category."""

        levels: list[int] = []
        for parent in self.parents:
            levels.append(1 if parent < 0 else levels[parent] + 1)
        self.levels = np.array([*levels, 0])
        """Each category's level, from 1. The extra entry is that of -1, no answer."""

    def __len__(self) -> int:
        return len(self.ids)

    def path(self, category: int) -> list[str]:
        """The names from the top level down."""
        names = []
        while category >= 0:
            names.append(self.names[category])
            category = self.parents[category]
        return names[::-1]

    def _graft(
        self, errors: Mapping[str | Names, LabelError], counts: Counter[str | Names]
    ) -> dict[str | Names, int]:
        paths = split_labels(counts)
        known = len(self)
        below = {(self.parents[at], fold(name)): at for at, name in enumerate(self.names)}
        numbers = {}
        missing: dict[int, MissingLabel] = {}
        for label, error in errors.items():
            path = checked(paths[label])
            category = -1
            for level, name in enumerate(path, 1):
                key = (category, fold(name))
                # A label that fits several categories must not pass for one of them.
                if key not in below or (level == len(path) and below[key] < known):
                    below[key] = len(self)
                    self.ids.append(None)
                    self.names.append(name)
                    self.parents.append(category)
                category = below[key]
            numbers[label] = category
            entry = MissingLabel(" > ".join(path), 0, error.nearest, str(error))
            missing.setdefault(category, entry).pages += counts[label]
        self.missing = sorted(missing.values(), key=lambda entry: -entry.pages)
        return numbers


def _label(page: Page) -> str | Names:
    if not page.label:
        raise InputError(f"page {quoted(str(page.id))} has no label; add one, or leave it out")
    return page.label if isinstance(page.label, str) else tuple(page.label)
