"""Models in the registry."""

import hashlib

from msgspec import Struct, ValidationError, convert, to_builtins

from taxostream import Model, ModelError, codec
from taxostream.model.manifest import Lineage, Scores
from taxostream.registry import Registry, Stored


class Description(Struct):
    """What the registry says of a version, so that listing them loads no model."""

    learner: str
    pages: int
    categories: int
    taxonomy: str
    """A digest, to tell whether two versions speak of the same categories."""
    scores: Scores
    lineage: Lineage
    origin: str


def store_model(registry: Registry, model: Model, origin: str) -> None:
    """Keep `model` under its version, without serving it."""
    manifest = model.manifest
    description = Description(
        manifest.learner,
        manifest.pages,
        len(model.taxonomy),
        hashlib.sha256(codec.encode(model.taxonomy.categories)).hexdigest()[:16],
        manifest.scores,
        manifest.lineage,
        origin,
    )
    registry.store(model.version, model.to_bytes(), to_builtins(description))


def fetch_model(registry: Registry, version: str) -> Model:
    """A stored version, checked in full."""
    return Model.from_bytes(registry.fetch(version), f"version {version}")


def description_of(entry: Stored) -> Description:
    try:
        return convert(entry.description, Description)
    except ValidationError as error:
        raise ModelError(
            f"version {entry.version}: its description cannot be read ({error}); publish it with "
            "`taxostream models publish`"
        ) from None
