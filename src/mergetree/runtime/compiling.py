"""The decorators that turn Python functions into machine code."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numba.extending
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate: their callers hand them every array. That lets Numba's reference
# counting be switched off (_nrt), whose atomic updates would make the threads contend.
_OPTIONS = {"nogil": True, "fastmath": False, "error_model": "numpy", "_nrt": False}
_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^from (mergetree[\w.]*) import", re.MULTILINE)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Loads machine code without first importing Numba's compiler, which takes most of a second."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk where possible."""
    # Numba notices changes only in the kernel's own file, but names the cache after the kernel.
    function.__qualname__ += f"_{_sources_digest(function.__module__)}"
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder is writable.
        compiled._cache = _QuickCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options, **_OPTIONS)(function))


def intrinsic(function: Callable[..., Any]) -> Callable[..., Any]:
    """Define an operation for kernels by the LLVM code that it emits."""
    return cast(Callable[..., Any], numba.extending.intrinsic(function))


@cache
def _sources_digest(module: str) -> str:
    """Hash the module's source and that of everything it imports from this package."""
    path = _SOURCE_ROOT.joinpath(*module.split("."))
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = "".join(_sources_digest(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:12]
