"""Writing a file so that readers see the old content or the new, never a part."""

import os
import secrets
from pathlib import Path

from taxostream.errors import TaxostreamError


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` durably. On failure the earlier file is intact and no draft is left."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        if os.name == "posix":
            folder = os.open(path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
    except OSError as error:
        raise TaxostreamError(f"{path}: cannot write it: {error.strerror}") from error
