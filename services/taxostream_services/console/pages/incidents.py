"""Incidents, each with the pages that the model got wrong."""

from collections import Counter
from typing import Final, NamedTuple

from fastapi import APIRouter
from starlette.exceptions import HTTPException
from starlette.responses import Response

from taxostream import Page, Result
from taxostream.feedback.corpus import Labelled
from taxostream.feedback.events import Incident, Retraction
from taxostream.taxonomy.names import quoted
from taxostream_services.console.excerpts import Excerpt, excerpt
from taxostream_services.console.given import Form, Here
from taxostream_services.console.installation import Installation
from taxostream_services.console.local import Store
from taxostream_services.console.rendering import render, see
from taxostream_services.operations.incidents import close_incident

router = APIRouter()

_EXAMPLES: Final = 20
_CHARACTERS: Final = 400


class Example(NamedTuple):
    page: Excerpt
    label: Labelled
    result: Result | None
    """From the version that serves now."""
    learnt: bool


@router.get("/incidents")
def incidents(here: Here) -> Response:
    found = here.incidents()
    return render(
        here, "incidents.html", incidents=found, summary=here.summary(), names=here.namer()
    )


@router.get("/incident")
def incident(here: Here, id: str) -> Response:
    found = next((incident for incident in here.incidents() if incident.id == id), None)
    if found is None:
        raise HTTPException(404, f"no incident {quoted(id)} is known; old ones are forgotten")
    opening = next((event for event in here.local.drift.copy() if event.id == id), found)
    examples = _examples(here, found) if here.local.ready else None
    return render(
        here,
        "incident.html",
        incident=found,
        opening=opening if opening.state == "opened" else None,
        examples=examples,
        sources=Counter(example.label.source for example in examples or ()).most_common(),
        decisions=[d for d in reversed(here.rollout().decisions) if id in d.incidents],
        names=here.namer(),
    )


@router.post("/incident/close")
def close(here: Here, form: Form) -> Response:
    id, bus = form.get("id", ""), here.service.bus
    closed = here.local.change(lambda _: close_incident(bus, here.registry(), id))
    here.local.drift.append(closed)
    return see("/incident", id=id)


def _examples(here: Installation, incident: Incident) -> list[Example]:
    def standing(store: Store) -> list[tuple[Labelled, Page]]:
        corpus = store.corpus
        with corpus.tables.reading():
            found = (corpus.matching(Retraction(id)) for id in incident.examples[:_EXAMPLES])
            return [(labels[0], corpus.page(labels[0])) for labels in found if labels]

    labelled, model = here.local.read(standing), here.model()
    pages = [page for _, page in labelled]
    results = model.classify(pages, explain=True) if model else [None] * len(pages)
    learnt = model.saw(pages).tolist() if model else [False] * len(pages)
    return [
        Example(excerpt(page, _CHARACTERS), label, result, saw)
        for (label, page), result, saw in zip(labelled, results, learnt, strict=True)
    ]
