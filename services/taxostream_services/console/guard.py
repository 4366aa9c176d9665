"""What every request passes through: the checks before it, and the headers and metrics after."""

import logging
import time
from typing import Final

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from taxostream import limits
from taxostream_services.console.access import Access, from_another_site
from taxostream_services.console.rendering import as_json, is_api, render_bare
from taxostream_services.runtime.metrics import ConsoleMetrics

log = logging.getLogger(__name__)

_PUBLIC: Final = ("/login", "/console.css", "/icon.svg")
_HEADERS: Final = [
    (
        b"content-security-policy",
        b"default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        b"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),  # under no-referrer, our own forms have no Origin
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]
_TOO_LARGE: Final = (
    f"the request is larger than the limit of {limits.EVENT_BYTES // limits.MIB} MiB; "
    "send fewer or shorter pages"
)


class Guard:
    def __init__(self, app: ASGIApp, access: Access, metrics: ConsoleMetrics) -> None:
        self._app, self._access, self._metrics = app, access, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began, received, status = time.perf_counter(), 0, 0

        async def limited() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limits.EVENT_BYTES:
                raise HTTPException(413, _TOO_LARGE)
            return message

        async def marked(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            await (self._refusal(scope) or self._app)(scope, limited, marked)
        except ClientDisconnect:
            return
        except Exception:
            log.exception("a request failed")
            if not status:
                failure = _refuse(scope, 500, "the request failed; the console's log says where")
                await failure(scope, receive, marked)
        route = getattr(scope.get("route"), "path", "(none)")
        self._metrics.requests.labels(route, status).inc()
        self._metrics.seconds.labels(route).observe(time.perf_counter() - began)

    def _refusal(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        if not self._access.knows_host(headers):
            reason = "without a token the console answers only as localhost; set console_token"
            return as_json({"error": reason}, 421)
        if scope["method"] not in ("GET", "HEAD") and from_another_site(headers):
            return _refuse(scope, 403, "the request came from another site, so nothing was done")
        if scope["path"] not in _PUBLIC and not self._access.admits(headers):
            if is_api(scope):
                reason = 'the token is missing or wrong; send "Authorization: Bearer TOKEN"'
                refusal = as_json({"error": reason}, 401)
            else:
                refusal = render_bare("login.html", 401, wrong=False)
            refusal.headers["www-authenticate"] = "Bearer"
            return refusal
        if float(headers.get("content-length", 0)) > limits.EVENT_BYTES:
            return _refuse(scope, 413, _TOO_LARGE)
        return None


def _refuse(scope: Scope, status: int, reason: str) -> Response:
    if is_api(scope):
        return as_json({"error": reason}, status)
    return render_bare("problem.html", status, reason=reason)
