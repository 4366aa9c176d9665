"""The routes, the files that pages load, signing in, and errors as answers."""

from importlib.metadata import version
from importlib.resources import files

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp

from taxostream.errors import InputError, TaxostreamError
from taxostream.registry import ConflictError
from taxostream_services.console import api
from taxostream_services.console.access import SESSION_COOKIE, SESSION_SECONDS, Access
from taxostream_services.console.given import Form
from taxostream_services.console.guard import Guard
from taxostream_services.console.installation import Installation
from taxostream_services.console.openapi import complete_document
from taxostream_services.console.pages import incidents, label, overview, taxonomy, trial, versions
from taxostream_services.console.rendering import (
    as_json,
    compile_templates,
    is_api,
    render_bare,
    see,
)


def build_app(installation: Installation, access: Access) -> ASGIApp:
    app = FastAPI(
        title="taxostream",
        version=version("taxostream"),
        summary="Classify web pages, and send labels for the model to learn from.",
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,  # it would build an address from the Host header
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.installation = installation
    app.include_router(api.router)
    for page in (overview, taxonomy, incidents, versions, trial, label):
        app.include_router(page.router, include_in_schema=False)
    own = files(__package__) / "static"
    reports = files("taxostream.reports") / "templates" / "page.css"
    style = reports.read_bytes() + (own / "console.css").read_bytes()
    _add_file(app, "/console.css", "text/css", style)
    _add_file(app, "/label.js", "text/javascript", (own / "label.js").read_bytes())
    _add_file(app, "/icon.svg", "image/svg+xml", (own / "icon.svg").read_bytes())
    if access.needs_token:
        _add_login(app, access)
    for kind in (TaxostreamError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    complete_document(app.openapi(), access.needs_token)
    compile_templates()
    return Guard(app, access, installation.metrics)


def _add_file(app: FastAPI, path: str, kind: str, content: bytes) -> None:
    @app.get(path, include_in_schema=False)
    async def file() -> Response:
        return Response(content, media_type=kind)


def _add_login(app: FastAPI, access: Access) -> None:
    @app.get("/login", include_in_schema=False)
    async def ask() -> Response:
        return render_bare("login.html", 200, wrong=False)

    @app.post("/login", include_in_schema=False)
    async def login(request: Request, form: Form) -> Response:
        if not access.is_token(form.get("token", "")):
            return render_bare("login.html", 401, wrong=True)
        answer = see("/")
        tls = request.headers.get("origin", "").startswith("https://")
        session = access.new_session()
        answer.set_cookie(SESSION_COOKIE, session, SESSION_SECONDS, secure=tls, httponly=True)
        return answer


async def _explain(request: Request, error: Exception) -> Response:
    status, reason, headers = 503, str(error), None
    match error:
        case RequestValidationError():
            fault = error.errors()[0]
            status, reason = 400, f"{fault['loc'][-1]}: {fault['msg'].replace('Input', 'it', 1)}"
        case HTTPException():
            status, reason, headers = error.status_code, error.detail, error.headers
            if reason == "Not Found":
                reason = "there is nothing at this address; /openapi.json describes the API"
            elif status == 405:
                reason = f"this address does not take {request.method}"
        case InputError():
            status = 400
        case ConflictError():
            status = 409
    if is_api(request.scope):
        answer = as_json({"error": reason}, status)
    else:
        answer = render_bare("problem.html", status, reason=reason)
    answer.headers.update(headers or {})
    return answer
