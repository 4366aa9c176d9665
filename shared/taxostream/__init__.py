"""Label web pages with categories from a topic taxonomy.

    model = taxostream.train(taxostream.read_pages("train.jsonl.gz"))
    result, = model.classify([taxostream.Page(id="1", text="Third round scores at the Open")])

Each name is imported on first use, so that a command pays only for what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from taxostream.errors import InputError as InputError
    from taxostream.errors import ModelError as ModelError
    from taxostream.errors import TaxostreamError as TaxostreamError
    from taxostream.evaluation.evaluate import evaluate as evaluate
    from taxostream.events import Page as Page
    from taxostream.events import Result as Result
    from taxostream.files import check as check
    from taxostream.files import read_pages as read_pages
    from taxostream.files import read_taxonomy as read_taxonomy
    from taxostream.model.model import Model as Model
    from taxostream.model.model import load as load
    from taxostream.model.training import train as train
    from taxostream.search.adjusting import adjust as adjust
    from taxostream.taxonomy import Category as Category
    from taxostream.taxonomy import Taxonomy as Taxonomy

_HOMES = {
    "Category": "taxonomy",
    "InputError": "errors",
    "Model": "model.model",
    "ModelError": "errors",
    "Page": "events",
    "Result": "events",
    "Taxonomy": "taxonomy",
    "TaxostreamError": "errors",
    "adjust": "search.adjusting",
    "check": "files",
    "evaluate": "evaluation.evaluate",
    "load": "model.model",
    "read_pages": "files",
    "read_taxonomy": "files",
    "train": "model.training",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
