"""Answers as HTML, in which every value is escaped, and as JSON."""

import re
import time
from datetime import UTC, datetime
from urllib.parse import urlencode

from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Scope

from taxostream import codec
from taxostream.reports import words
from taxostream.reports.page import templates
from taxostream_services.console.installation import Installation


def render(
    installation: Installation, template: str, status: int = 200, /, **values: object
) -> Response:
    """A page under the navigation, with a notice for whatever is down."""
    frame = {"faults": installation.faults(), "signed_in": True}
    return render_bare(template, status, **frame | values)


def render_bare(template: str, status: int, /, **values: object) -> Response:
    """A page that tells nothing of the installation."""
    html = _TEMPLATES.get_template(template).render({"faults": [], "signed_in": False} | values)
    return HTMLResponse(html.encode(errors="replace"), status)


def as_json(value: object, status: int = 200) -> Response:
    return Response(codec.encode(value) + b"\n", status, media_type="application/json")


def is_api(scope: Scope) -> bool:
    return bool(scope["path"].startswith(("/v1/", "/openapi.json")))


def link(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def see(path: str, **query: object) -> Response:
    """After a change, so that reloading does not repeat it. The address names no host."""
    return RedirectResponse(link(path, **query), 303)


def moment(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%d %b %H:%M:%S}".lstrip("0")


def seconds(timestamp: str) -> float:
    """An event's time. Anyone may write to `drift`, so one that cannot be read is the epoch."""
    try:
        return datetime.fromisoformat(timestamp).timestamp()
    except ValueError:
        return 0.0


def _ago(at: float) -> str:
    age = time.time() - at
    for unit, length in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if age >= length:
            return f"{words.counted(int(age // length), unit)} ago"
    return "just now"


def _sentence(text: str) -> str:
    """An error's words with a capital, unless they start with a name, and a full stop."""
    text = text[0].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text
    return text if text.endswith((".", "?")) else f"{text}."


_TEMPLATES = templates(__package__)
_TEMPLATES.globals["link"] = link
_TEMPLATES.filters.update(seconds=seconds, moment=moment, ago=_ago, sentence=_sentence)


def compile_templates() -> None:
    """Do now what the first view of each page would wait for."""
    for name in _TEMPLATES.list_templates():
        _TEMPLATES.get_template(name)
