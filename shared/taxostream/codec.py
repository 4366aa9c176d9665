"""Events as bytes: JSON in UTF-8, with a plain reason for whatever cannot be read."""

import codecs
import hashlib
import json
import re
from functools import cache
from typing import Any, TypeVar

import msgspec

from taxostream import limits
from taxostream.errors import InputError
from taxostream.events import Page
from taxostream.taxonomy.names import tidy

Event = TypeVar("Event")

REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
"""What a msgspec decoder raises on bad bytes."""

TOO_LONG = f"it is longer than the limit of {limits.EVENT_BYTES // limits.MIB} MiB; shorten it"
LABEL_TOO_LONG = '"label" is too long; give an id or the names along one path'


_MOST_NORMALISED = 100_000
_ENCODER = msgspec.json.Encoder()
_SURROGATE = re.compile("[\ud800-\udfff]")
_HALF_EMOJI = re.compile(
    rb"\\u[dD](?:[89abAB]\w\w(?!\\u[dD][c-fC-F])|[c-fC-F](?<!\\u[dD][89abAB]..\\u[dD].)\w\w)"
)
_MOST_HALVES = 100_000
_MISMATCH = re.compile(r"Expected `(.+?)`, got `(.+?)`(?: - at `\$\.?(.*)`)?")
_TYPES = {
    "str": "text",
    "int": "a whole number",
    "float": "a decimal number",
    "bool": "true or false",
    "array": "a list",
    "object": "a JSON object",
}
_Scalar = str | int | float | None
_LOOSE_FIELDS = {"id": _Scalar, "label": _Scalar | list[_Scalar]}


def encode(event: object) -> bytes:
    """`event` as JSON. Half an emoji, which UTF-8 cannot hold, becomes U+FFFD."""
    try:
        return _ENCODER.encode(event)
    except UnicodeEncodeError:
        text = json.dumps(msgspec.to_builtins(event), ensure_ascii=False, separators=(",", ":"))
        return encodable(text).encode()


def encodable(text: str) -> str:
    """`text` as it is once written to an event: with U+FFFD for each half of an emoji."""
    return _SURROGATE.sub("\ufffd", text)


def decode(payload: bytes | None, kind: type[Event]) -> Event:
    """The event in `payload`, or InputError with the reason.

    Forgiven are a byte-order mark, half an emoji (read as U+FFFD), and in a page a null id and
    numbers for labels.
    """
    if not payload or payload.isspace():
        raise InputError("the message is empty; send one JSON object")
    if len(payload) > limits.EVENT_BYTES:
        raise InputError(TOO_LONG)
    try:
        return decoder(kind).decode(payload)
    except REFUSALS:
        pass
    try:
        if not (isinstance(kind, type) and issubclass(kind, Page)):
            return decoder(kind).decode(repaired(payload))
        loose = _loose_decoder(kind).decode(repaired(payload))
        return convert(msgspec.structs.asdict(loose), kind)
    except REFUSALS as error:
        raise InputError(reason(error)) from None


class _AnyLabel(Page):
    label: Any = None


def decode_unlabelled(payload: bytes | None) -> Page:
    """A page to classify. Whatever it calls `label` is ignored, like any unknown field."""
    page = decode(payload, _AnyLabel)
    return Page(page.id, page.title, page.text, page.html, page.url, page.ts)


@cache
def _decoder(kind: type) -> Any:
    return msgspec.json.Decoder(kind)


def decoder(kind: type[Event]) -> "msgspec.json.Decoder[Event]":
    """The quick path alone, for a loop that hands `decode` whatever raises one of REFUSALS."""
    found: msgspec.json.Decoder[Event] = _decoder(kind)  # type: ignore[arg-type]
    return found


def convert(fields: dict[str, Any], kind: type[Event]) -> Event:
    """The page of type `kind` with these fields, or InputError."""
    fields = {name: value for name, value in fields.items() if value is not None}
    if isinstance(id := fields.get("id"), float) and id.is_integer() and abs(id) <= 2**53:
        fields["id"] = int(id)
    if isinstance(label := fields.get("label"), list):
        if len(label) > limits.LABEL_CHARACTERS:
            raise InputError(LABEL_TOO_LONG)
        fields["label"] = [number_as_text(name) for name in label if name is not None]
    elif label is not None:
        fields["label"] = number_as_text(label)
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise InputError(reason(error)) from None


def number_as_text(value: Any) -> Any:
    """A number as it was typed (spreadsheets hold 7 as 7.0), and anything else unchanged."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) in (int, float) else value


def content_id(page: Page) -> str:
    """The id of a page that has none: a hash of its content, however that was saved.

    The label is left out, so that labelling the same page again replaces its label.
    """
    parts = (_comparable(part or "") for part in (page.title, page.text, page.html, page.url))
    return hashlib.blake2b(b"\0".join(parts), digest_size=12).hexdigest()


def _comparable(text: str) -> bytes:
    """The same for any spacing and, unless `text` is very long, for either form of accents."""
    if len(text) > _MOST_NORMALISED:
        return text.encode(errors="replace").translate(None, b" \t\r\n")
    return tidy(text).encode(errors="replace")


def repaired(payload: bytes) -> bytes:
    """JSON without a byte-order mark, and with U+FFFD for each half of an emoji."""
    payload = payload.removeprefix(codecs.BOM_UTF8)
    if b"\0" in payload:
        return payload
    # With escaped backslashes hidden as NULs, which JSON forbids, all others start an escape.
    hidden = payload.replace(b"\\\\", b"\0\0")
    mended = _HALF_EMOJI.sub("\ufffd".encode(), hidden, _MOST_HALVES)
    return mended.translate(bytes.maketrans(b"\0", b"\\"))


def reason(error: Exception) -> str:
    """One of REFUSALS in plain words."""
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply; send a flat object"
    if isinstance(error, UnicodeDecodeError) or "Invalid UTF-8" in str(error):
        return "it is not valid UTF-8; write it in that encoding"
    message = str(error)[:300]
    if not isinstance(error, msgspec.ValidationError):
        return f"not valid JSON: {message.removeprefix('JSON is malformed: ')}"
    if mismatch := _MISMATCH.fullmatch(message):
        wanted, found, field = mismatch.groups()
        kinds = " or ".join(_TYPES.get(name, name) for name in wanted.split(" | "))
        subject = f'"{field}"' if field else "it"
        return f"{subject} is {_TYPES.get(found, found)}; it must be {kinds}"
    return message[0].lower() + message[1:].replace("`$.", "`").replace("`", '"')


@cache
def _loose_decoder(kind: type[Page]) -> "msgspec.json.Decoder[msgspec.Struct]":
    """Takes whatever `convert` can mend, and still skips unknown fields without building them."""
    fields = [
        (field.encode_name, _LOOSE_FIELDS.get(field.name, field.type | None), None)
        for field in msgspec.structs.fields(kind)
        if field.type is not Any
    ]
    return msgspec.json.Decoder(msgspec.defstruct(kind.__name__, fields))
