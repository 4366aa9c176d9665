"""Labelling the review queue."""

import secrets
from collections.abc import Callable
from typing import Final
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request
from starlette.responses import Response

from taxostream.errors import InputError, TaxostreamError
from taxostream.feedback.events import Review
from taxostream.registry import ConflictError
from taxostream.taxonomy.names import tidy
from taxostream_services.console.excerpts import excerpt
from taxostream_services.console.finder import finder_of
from taxostream_services.console.given import Form, Here
from taxostream_services.console.installation import Installation
from taxostream_services.console.labelling import MOST_COUNTED
from taxostream_services.console.rendering import as_json, render, see

router = APIRouter(prefix="/label")

_COOKIE: Final = "taxostream_labeller"
_COOKIE_SECONDS: Final = 365 * 86_400
_SUGGESTIONS: Final = 5
_MATCHES: Final = 9
_CHARACTERS: Final = 4_000
_LINE: Final = 60


@router.get("")
def queue(request: Request, here: Here) -> Response:
    return _show(here, _name(request))


@router.get("/search")
def search(here: Here, q: str = "") -> Response:
    taxonomy = here.local.taxonomy
    found = finder_of(taxonomy).find(q)[:_MATCHES]
    return as_json([{"id": id, "path": taxonomy.path(id)} for id in found])


@router.post("")
def label(request: Request, here: Here, form: Form) -> Response:
    def send(source: str) -> None:
        choice = form.get("category") or form.get("typed", "")
        sent = here.queue.label(source, _offset(form), choice)
        here.metrics.labels.labels("console", sent.kind).inc()

    return _act(request, here, send)


@router.post("/skip")
def skip(request: Request, here: Here, form: Form) -> Response:
    return _act(request, here, lambda source: here.queue.skip(source, _offset(form)))


@router.post("/unskip")
def unskip(request: Request, here: Here) -> Response:
    return _act(request, here, here.queue.unskip)


@router.post("/undo")
def undo(request: Request, here: Here, form: Form) -> Response:
    return _act(request, here, lambda source: here.queue.undo(source, _offset(form)))


@router.post("/name")
def rename(request: Request, here: Here, form: Form) -> Response:
    if here.local.ready:
        here.queue.leave(_source(_name(request)))
    return _remembering(see("/label"), _tidy_name(form.get("name", "")))


def _act(request: Request, here: Installation, action: Callable[[str], None]) -> Response:
    name = _name(request)
    try:
        action(_source(name))
    except TaxostreamError as error:
        status = 400 if isinstance(error, InputError) else 503
        return _show(here, name, 409 if isinstance(error, ConflictError) else status, str(error))
    return _remembering(see("/label"), name)


def _show(here: Installation, name: str, status: int = 200, refusal: str = "") -> Response:
    turn = here.queue.turn(_source(name)) if here.local.ready else None
    review = turn.review if turn else None
    answer = render(
        here,
        "label.html",
        status,
        name=name,
        refusal=refusal,
        turn=turn,
        page=excerpt(review, _CHARACTERS) if review else None,
        last_page=excerpt(turn.last[1], _LINE) if turn and turn.last else None,
        suggestions=_suggestions(here, review) if review else [],
        most_counted=MOST_COUNTED,
        names=here.namer(),
    )
    return _remembering(answer, name)


def _suggestions(here: Installation, review: Review) -> list[str]:
    model, taxonomy = here.model(), here.local.taxonomy
    result = model.classify([review], top=_SUGGESTIONS)[0] if model else review.result
    ids = [alternative.category for alternative in result.alternatives or ()]
    current = dict.fromkeys(taxonomy.merged.get(id, id) for id in ids or result.path_ids[-1:])
    return [id for id in current if id in taxonomy][:_SUGGESTIONS]


def _name(request: Request) -> str:
    return _tidy_name(unquote(request.cookies.get(_COOKIE, "")))


def _tidy_name(name: str) -> str:
    return tidy("".join(filter(str.isprintable, name[:40]))) or f"guest-{secrets.token_hex(3)}"


def _source(name: str) -> str:
    return f"console:{name}"


def _remembering(answer: Response, name: str) -> Response:
    answer.set_cookie(_COOKIE, quote(name), _COOKIE_SECONDS, httponly=True)
    return answer


def _offset(form: dict[str, str]) -> int:
    offset = form.get("offset", "")
    if not (offset.isdecimal() and len(offset) < 19):
        raise InputError("the form names no page, so nothing was done")
    return int(offset)
