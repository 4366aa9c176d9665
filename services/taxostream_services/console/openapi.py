"""The bodies in the OpenAPI document, made from the same types that read and write them."""

from typing import Annotated, Any, Final

import msgspec
from msgspec import Meta, Struct

from taxostream import Page, Result, limits
from taxostream.feedback.events import Feedback, Kind


class Receipt(Struct):
    """A label that is stored, with the id of the category that it names."""

    id: str | int
    category: str
    kind: Kind


class Error(Struct):
    """The place, the cause and the remedy, in one sentence."""

    error: str


_REFERENCE: Final = "#/components/schemas/{name}"
_PAGE: Final = {"id": "p1", "title": "The Open", "text": "Third round scores"}
_OPERATIONS: Final = {
    "/v1/classify": (Page, _PAGE, Result, "The result, or one for each page."),
    "/v1/feedback": (Feedback, _PAGE | {"label": ["Sports", "Golf"]}, Receipt, "Stored."),
}
_ERRORS: Final = {
    "400": "The body or a parameter is wrong.",
    "401": "The console has a token, and the request lacks it.",
    "403": "A browser sent it from another site.",
    "413": f"Over {limits.EVENT_BYTES // limits.MIB} MiB, or {limits.BATCH_PAGES:,} items.",
    "421": "The console has no token, and the Host header does not name loopback.",
    "503": "No model is loaded, or the bus is away. The same request may succeed later.",
}


def complete_document(document: dict[str, Any], needs_token: bool) -> None:
    """Add what FastAPI cannot know, since the routes read their own bodies."""
    schemas: dict[str, Any] = {}

    def content(kind: Any) -> dict[str, Any]:
        (schema,), used = msgspec.json.schema_components([kind], ref_template=_REFERENCE)
        schemas.update(used)
        return {"application/json": {"schema": schema}}

    def one_or_many(kind: Any) -> dict[str, Any]:
        return content(kind | Annotated[list[kind], Meta(max_length=limits.BATCH_PAGES)])

    for path, (given, example, answer, meaning) in _OPERATIONS.items():
        operation, body = document["paths"][path]["post"], one_or_many(given)
        body["application/json"]["example"] = example
        operation["requestBody"] = {"required": True, "content": body}
        operation["responses"] = {"200": {"description": meaning, "content": one_or_many(answer)}}
        for status, cause in _ERRORS.items():
            operation["responses"][status] = {"description": cause, "content": content(Error)}
        for parameter in operation.get("parameters", ()):  # a query string has no null
            parameter["schema"] = parameter["schema"]["anyOf"][0]
    schemas["Feedback"]["required"] = ["label"]
    schemas["Feedback"]["properties"]["label"] = msgspec.json.schema(str | list[str])
    document["components"] = {"schemas": schemas}
    if needs_token:
        document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        document["security"] = [{"token": []}]
