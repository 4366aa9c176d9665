"""The model file: arrays and one JSON manifest in a safetensors container, under one checksum."""

import hashlib
from collections.abc import Mapping
from typing import Any, Final

import msgspec
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from taxostream.codec import REFUSALS, encode
from taxostream.errors import ModelError
from taxostream.model.manifest import Manifest
from taxostream.taxonomy import Taxonomy

FORMAT: Final = 1

Arrays = Mapping[str, NDArray[Any]]

_KEY: Final = "taxostream"
_REMEDY: Final = "copy it again, or train it again"


class _Envelope(msgspec.Struct):
    """All that stays the same in every format. It is one metadata entry, so its order is fixed."""

    format: int
    checksum: str
    manifest: msgspec.Raw


class _Header(msgspec.Struct):
    metadata: dict[str, str] = msgspec.field(name="__metadata__")


def checksum(manifest: Manifest, arrays: Arrays) -> str:
    return _checksum(_text(manifest), arrays)


def _text(manifest: Manifest) -> bytes:
    text = encode(manifest)
    if "\ufffd".encode() in text:
        # Ids that differed only in half an emoji are now equal, which raises InputError.
        Taxonomy.from_json(msgspec.json.decode(text)["taxonomy"])
    return text


def _checksum(manifest: bytes, arrays: Arrays) -> str:
    digest = hashlib.sha256(manifest)
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def dump(manifest: Manifest, arrays: Arrays) -> bytes:
    text = _text(manifest)
    envelope = _Envelope(FORMAT, _checksum(text, arrays), msgspec.Raw(text))
    # safetensors saves wrong values, in silence, for an array that is not contiguous.
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, {_KEY: msgspec.json.encode(envelope).decode()})


def parse(content: bytes) -> tuple[Manifest, Arrays, str]:
    """The manifest, arrays and checksum of a file that is whole. Otherwise ModelError."""
    if content[8:9] != b"{" or _KEY.encode() not in content[:64]:
        raise ModelError("it is not a taxostream model; make one with `taxostream train`")
    try:
        header = memoryview(content)[8 : 8 + int.from_bytes(content[:8], "little")]
        metadata = msgspec.json.decode(header, type=_Header).metadata
        envelope = msgspec.json.decode(metadata[_KEY], type=_Envelope)
        if envelope.format > FORMAT:
            raise ModelError(
                f"it has format {envelope.format} and this release reads up to {FORMAT};"
                " upgrade taxostream"
            )
        arrays = safetensors.numpy.load(content)
    except (*REFUSALS, KeyError, TypeError, safetensors.SafetensorError):
        raise ModelError(f"it is cut short or damaged; {_REMEDY}") from None
    if envelope.format < 1 or _checksum(bytes(envelope.manifest), arrays) != envelope.checksum:
        raise ModelError(f"it was altered: its checksum does not match; {_REMEDY}")
    try:
        return msgspec.json.decode(envelope.manifest, type=Manifest), arrays, envelope.checksum
    except REFUSALS as error:
        raise unsound(f"its manifest is wrong ({error})") from None


def unsound(cause: str) -> ModelError:
    """For a file whose checksum holds, but whose parts do not fit together."""
    return ModelError(f"{cause}; train it again")
