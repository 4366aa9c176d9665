"""What every learner provides."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from taxostream.errors import InputError
from taxostream.model.examples import Examples
from taxostream.model.manifest import Scoring
from taxostream.model.weights import Weights
from taxostream.taxonomy.routing import RoutingTree

FOLDS = 5


@dataclass(frozen=True)
class Tuning:
    """A learner's settings, and the values that a search may try for each, in rising order."""

    settings: Mapping[str, float]
    options: Mapping[str, tuple[float, ...]]
    make: Callable[..., "Learner"]

    def changed(self, changes: Mapping[str, float]) -> "Learner":
        for name, value in changes.items():
            if name not in self.options:
                raise InputError(f'there is no setting "{name}"; use {", ".join(self.options)}')
            low, high = self.options[name][0], self.options[name][-1]
            if not low <= value <= high:
                raise InputError(f"the setting {name} is {value}; give one from {low} to {high}")
        return self.make(**{**self.settings, **changes})


@dataclass(frozen=True)
class Learner:
    fit: Callable[[Examples, RoutingTree, int], Weights]
    """Takes a seed. It must cope with leaves that have no row, and may run on several threads."""
    scoring: Scoring
    stems: bool = False
    names: bool = False
    """Whether the categories' names are counted too."""
    held_out_folds: int = FOLDS
    """How many of the folds to hold out in turn, for the score and the calibration."""
    tuning: Tuning | None = None
