"""`POST /v1/classify` and `POST /v1/feedback`. A body is JSON, whatever its Content-Type says."""

import re
from typing import Annotated, Final

from fastapi import APIRouter, Query, Request
from msgspec import Raw, Struct
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import Response

from taxostream import Page, Result, codec, limits
from taxostream.errors import InputError
from taxostream.feedback.events import Feedback, checked
from taxostream_services.console.given import Here
from taxostream_services.console.local import Store
from taxostream_services.console.openapi import Receipt
from taxostream_services.console.rendering import as_json
from taxostream_services.operations.labels import filled, needs_content
from taxostream_services.operations.topics import send_events

router = APIRouter(prefix="/v1")

_QUICK_BYTES: Final = 16 << 10
"""Less is classified sooner than a thread could be handed it."""

_LIST = re.compile(rb"(?:\xef\xbb\xbf)?\s*\[")
_NO_PAGE: Final = (
    'it has none of "id", "title", "text", "html" and "url"; '
    'send a page such as {"text": "..."}, or a JSON list of pages'
)


@router.post("/classify", operation_id="classify")
async def classify(
    request: Request,
    here: Here,
    min_confidence: Annotated[
        float | None,
        Query(ge=0, le=1, description="Back off to the deepest category that is this certain."),
    ] = None,
    top: Annotated[
        int | None, Query(ge=0, description="Add this many alternatives, at most 10.")
    ] = None,
    explain: Annotated[
        bool | None, Query(description="Add the route and the words that decided each step.")
    ] = None,
) -> Response:
    """One page gets one result, and a list gets a list in the same order.

    In a list, a page that cannot be read gets the status `error`, and the rest go on. Parameters
    default to the console's settings of the same names. Nothing is stored or fetched.
    """
    _refuse_other_parameters(request, "min_confidence", "top", "explain")
    body, settings = await request.body(), here.service.settings
    model = here.serving_model()

    def results(pages: list[Page]) -> list[Result]:
        return model.classify(
            pages,
            min_confidence=settings.min_confidence if min_confidence is None else min_confidence,
            top=settings.top if top is None else top,
            explain=settings.explain if explain is None else explain,
        )

    def answer() -> Response:
        if not _LIST.match(body):
            page = codec.decode_unlabelled(body)
            if page == Page():
                raise InputError(_NO_PAGE)
            return as_json(results([page])[0])
        read = [_page_or_error(item, model.version) for item in _items(body)]
        answers = iter(results([page for page in read if isinstance(page, Page)]))
        return as_json([next(answers) if isinstance(one, Page) else one for one in read])

    quick = len(body) < _QUICK_BYTES and not explain  # explaining may have to compile
    return answer() if quick else await run_in_threadpool(answer)


@router.post("/feedback", operation_id="feedback")
async def feedback(request: Request, here: Here) -> Response:
    """Send one label or a list, and answer once the bus has stored them.

    If any is refused, none is sent. An `id` and a `label` alone do for a page that is on `review`.
    Sending the same label twice counts once.
    """
    _refuse_other_parameters(request)
    body, bus = await request.body(), here.service.bus
    several = bool(_LIST.match(body))

    def send(store: Store) -> list[Feedback]:
        labels, taxonomy, asked = [], store.corpus.taxonomy, False
        for number, item in enumerate(_items(body) if several else [body], 1):
            try:
                label = codec.decode(item, Feedback)
                if needs_content(label):
                    if not asked:
                        store.reviews.catch_up(bus)
                    label, asked = filled(label, store.reviews), True
                taxonomy.resolve(checked(label).label or "")
            except InputError as error:
                raise InputError(f"label {number}: {error}" if several else str(error)) from None
            labels.append(label)
        send_events(bus, "feedback", labels)
        return labels

    def answer(store: Store) -> Response:
        labels, resolve = send(store), store.corpus.taxonomy.resolve
        receipts = [Receipt(label.id, resolve(label.label or ""), label.kind) for label in labels]
        for label in labels:
            here.metrics.labels.labels("http", label.kind).inc()
        return as_json(receipts if several else receipts[0])

    return await run_in_threadpool(here.local.change, answer)


def _refuse_other_parameters(request: Request, *known: str) -> None:
    """Ignoring `min-confidence` or `kind` would give a wrong answer that looks right."""
    for name in request.query_params:
        if name not in known:
            remedy = f"use {', '.join(known)}" if known else "give it in each label of the body"
            raise InputError(f'there is no parameter "{name}"; {remedy}')


def _items(body: bytes) -> list[bytes]:
    items = codec.decode(body, list[Raw])
    if len(items) > limits.BATCH_PAGES:
        raise HTTPException(
            413, f"the list has {len(items):,} items; send at most {limits.BATCH_PAGES:,} at a time"
        )
    return list(map(bytes, items))


def _page_or_error(item: bytes, version: str) -> Page | Result:
    try:
        return codec.decode_unlabelled(item)
    except InputError as error:
        return Result(_id_of(item), "error", None, [], [], 0.0, version, str(error))


def _id_of(item: bytes) -> str | int:
    try:
        return codec.decode(item, _Named).id
    except InputError:
        return ""


class _Named(Struct):
    id: str | int = ""
