"""The one way to compile a kernel: without the GIL, and with a cache that cannot mislead.

Numba's own cache raises where the package is read-only, raises on a cut file, and keeps old code
when a callee in another file changes. Ours lives in the user's cache folder (or
`NUMBA_CACHE_DIR`), is keyed on the callees' sources too, and on any trouble compiles afresh.
"""

import contextlib
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_IMPORT = re.compile(r"^from (taxostream\S*) import", re.MULTILINE)
_CACHE_FOLDER = numba.config.CACHE_DIR or str(platformdirs.user_cache_path("taxostream") / "numba")


def kernel(function: F) -> F:
    """Compile `function` on first use. Python and other kernels may call it.

    It must not return a named tuple to Python: Numba crashes if Ctrl-C comes while it builds one.
    """
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _CACHE_FOLDER
    try:
        # Raised when no folder is writable: then every process compiles for itself.
        with contextlib.suppress(RuntimeError):
            dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = users_folder
    return cast(F, dispatcher)


def inlined(function: F) -> F:
    """Compile a small step of a hot loop into the kernels that call it."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


@functools.cache
def _source_digest(module: str) -> str:
    """Digest the limits, a module's source, and all that it imports from the package."""
    digest = hashlib.sha256(Path(__file__).with_name("limits.py").read_bytes())
    names = [module]
    for name in names:
        source = Path(str(sys.modules[name].__file__)).read_text(encoding="utf-8")
        digest.update(source.encode())
        names += [found for found in dict.fromkeys(_IMPORT.findall(source)) if found not in names]
    return digest.hexdigest()


class _Cache(FunctionCache):  # type: ignore[misc]
    def _index_key(self, sig: Any, codegen: Any) -> Any:
        return (*super()._index_key(sig, codegen), _source_digest(self._py_func.__module__))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba's own would first import its whole compiler and SciPy, which is a third of a start.
        rtsys.initialize(target_context)
        try:
            return self._load_overload(sig, target_context)
        except Exception:  # A cut file fails in whatever way its bytes happen to unpickle.
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)
