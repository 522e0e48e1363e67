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

try:
    from mergetree.runtime.internals import OPTIONS, InlineCompiler, KernelCache

    HAS_INTERNALS = True
except (ImportError, AttributeError):
    HAS_INTERNALS = False

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "fastmath": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_SOURCE_ROOT = Path(__file__).parents[2]
_OWN_IMPORT = re.compile(rb"^ *from (mergetree[\w.]*) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep the result on disk where possible."""
    # Numba notices changes only in the kernel's own file, but names the cache after the kernel.
    function.__qualname__ += f"_{_sources_digest(function.__module__)}"
    compiled = numba.njit(**_OPTIONS, **(OPTIONS if HAS_INTERNALS else {}))(function)
    with suppress(RuntimeError):  # No folder is writable.
        if HAS_INTERNALS:
            compiled._cache = KernelCache(function)
        else:
            compiled = numba.njit(cache=True, **_OPTIONS)(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, into each of them."""
    private = {**OPTIONS, "pipeline_class": InlineCompiler} if HAS_INTERNALS else {}
    decorate = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS, **private)
    return cast(Function, decorate(function))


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
