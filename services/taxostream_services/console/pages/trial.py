"""Trying a page: its answer, its route and the deciding words."""

import re

from fastapi import APIRouter
from starlette.responses import Response

from taxostream import Page
from taxostream_services.console.excerpts import excerpt
from taxostream_services.console.given import Form, Here
from taxostream_services.console.rendering import render

router = APIRouter()

_MARKUP = re.compile(r"</[a-z][a-z0-9]*>|<(?:!doctype|html|head|meta|body|p|div|br)[\s/>]", re.I)


@router.get("/try")
def blank(here: Here) -> Response:
    return render(here, "try.html", model=here.model(), form={}, result=None)


@router.post("/try")
def trial(here: Here, form: Form) -> Response:
    model, result, read = here.model(), None, None
    if model:
        content = form.get("content", "")
        page = Page(title=form.get("title"), text=content, url=form.get("url"))
        if _MARKUP.search(content):
            page.text, page.html = None, content
            read = excerpt(page, 1_500)
        least = here.service.settings.min_confidence
        (result,) = model.classify([page], min_confidence=least, top=5, explain=True)
    return render(here, "try.html", model=model, form=form, result=result, read=read)
