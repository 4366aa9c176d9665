"""Browsing and searching the categories, and one category with its confusions."""

from collections import Counter
from typing import Annotated, Any, Final

from fastapi import APIRouter, Query
from starlette.exceptions import HTTPException
from starlette.responses import Response

from taxostream.drift.summary import Summary, worst
from taxostream.taxonomy.names import quoted
from taxostream_services.console.catalogue import Catalogue, catalogue_of
from taxostream_services.console.finder import finder_of
from taxostream_services.console.given import Here
from taxostream_services.console.rendering import render

router = APIRouter()

_ROWS: Final = 100
_PARTNERS: Final = 5

Start = Annotated[int, Query(ge=0)]


@router.get("/taxonomy")
def taxonomy(here: Here, q: str = "", weakest: bool = False, start: Start = 0) -> Response:
    model, summary = here.model(), here.summary()
    if model is None:
        return render(here, "taxonomy.html", model=None)
    if q := q.strip():
        ids = finder_of(model.taxonomy).find(q)
    elif weakest:
        ids = worst(summary, len(summary.categories)) if summary else []
        ids = [id for id in ids if id in model.taxonomy]
    else:
        ids = model.taxonomy.children(None)
    return render(
        here,
        "taxonomy.html",
        model=model,
        q=q,
        weakest=weakest and not q,
        names=model.taxonomy.path,
        **_listing(catalogue_of(model), ids, start, summary),
    )


@router.get("/category")
def category(here: Here, id: str, start: Start = 0) -> Response:
    model, summary = here.serving_model(), here.summary()
    id = model.taxonomy.merged.get(id, id)
    if id not in model.taxonomy:
        raise HTTPException(404, f"the serving version has no category {quoted(id)}")
    catalogue, live = catalogue_of(model), summary.categories if summary else {}
    arriving = Counter({other: wrong[id] for other, wrong in catalogue.mistakes.items()})
    audited_arriving = Counter(
        {other: c.pages for other, f in live.items() for c in f.confusions if c.category == id}
    )
    figures = live.get(id)
    pool = figures.pool if figures else None
    return render(
        here,
        "category.html",
        row=catalogue.rows([id], summary)[0],
        lineage=model.taxonomy.path_ids(id),
        figures=figures,
        pool=summary.pools.get(pool) if summary and pool is not None else None,
        audited_arriving=audited_arriving.most_common(_PARTNERS),
        leaving=catalogue.mistakes.get(id, Counter()).most_common(_PARTNERS),
        arriving=(+arriving).most_common(_PARTNERS),
        incidents=[incident for incident in here.incidents() if id in incident.categories],
        names=here.namer(),
        **_listing(catalogue, model.taxonomy.children(id), start, summary),
    )


def _listing(
    catalogue: Catalogue, ids: list[str], start: int, summary: Summary | None
) -> dict[str, Any]:
    rows = catalogue.rows(ids[start : start + _ROWS], summary)
    return {"rows": rows, "total": len(ids), "start": start, "step": _ROWS}
