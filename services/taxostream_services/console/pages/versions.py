"""Versions and the gate's decisions; rolling back, publishing and resuming."""

from typing import Final

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import Response

from taxostream.errors import TaxostreamError
from taxostream.registry import ConflictError, Registry
from taxostream.taxonomy.names import quoted
from taxostream_services.console.given import Form, Here
from taxostream_services.console.installation import Installation
from taxostream_services.console.rendering import render, see
from taxostream_services.operations import rollout
from taxostream_services.versions import description_of

router = APIRouter()

_DECISIONS: Final = 30
_MOVES: Final = 200


@router.get("/versions")
def versions(here: Here) -> Response:
    found = here.rollout()
    return render(
        here,
        "versions.html",
        rollout=found,
        versions=[(entry, description_of(entry)) for entry in reversed(found.versions)],
        decisions=found.decisions[::-1][:_DECISIONS],
    )


@router.get("/version")
def version(here: Here, id: str) -> Response:
    found = here.rollout()
    entry = next((entry for entry in found.versions if entry.version == id), None)
    if entry is None:
        here.registry()  # raises if it is down, and so may well have the version
        raise HTTPException(404, f"no version {quoted(id)} is stored; old ones are pruned")
    try:
        moves, fault = here.moves(id), None
    except TaxostreamError as error:
        moves, fault = [], str(error)
    return render(
        here,
        "version.html",
        rollout=found,
        entry=entry,
        about=description_of(entry),
        moves=moves,
        fault=fault,
        most_moves=_MOVES,
        decision=next((d for d in reversed(found.decisions) if d.version == id), None),
        names=here.namer(),
    )


@router.post("/version/rollback")
def rollback(here: Here, form: Form) -> Response:
    state = rollout.rollback(here.service.bus, _as_seen(here, form))
    return see("/version", id=state.serving)


@router.post("/version/publish")
def publish(here: Here, form: Form) -> Response:
    id = form.get("id", "")
    here.local.change(lambda store: rollout.publish_stored(_as_seen(here, form), store.corpus, id))
    return see("/version", id=id)


@router.post("/version/resume")
def resume(here: Here, form: Form) -> Response:
    rollout.resume(_as_seen(here, form))
    return see("/versions")


def _as_seen(here: Installation, form: dict[str, str]) -> Registry:
    """The registry, unless its state has changed since the form was shown."""
    registry = here.registry()
    if registry.state().revision != form.get("revision", ""):
        raise ConflictError(
            "the serving state changed after that page was shown, so nothing was done; "
            "look at the versions again"
        )
    return registry
