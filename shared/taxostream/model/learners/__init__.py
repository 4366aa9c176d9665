"""The learners, one a file. Listing their names imports none of them."""

from importlib import import_module
from typing import TYPE_CHECKING, cast

from taxostream.errors import InputError

if TYPE_CHECKING:
    from taxostream.model.learners.base import Learner

NAMES = ("linear", "nb", "hft", "hfw", "hcl")


def learner_named(name: str) -> "Learner":
    if name not in NAMES:
        raise InputError(f'there is no learner "{name}"; choose one of {", ".join(NAMES)}')
    return cast("Learner", import_module(f"{__name__}.{name}").LEARNER)
