"""All that rests on private parts of Numba. Importing it fails if a version lacks one of them."""

import hashlib
import pickle
import sys
from contextlib import suppress
from operator import attrgetter
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult, Flags
from numba.core.cpu import CPUContext, CPUTargetOptions
from numba.core.runtime import rtsys
from numba.core.serialize import dumps

from mergetree.runtime.files import replacing

attrgetter("_load_overload", "_save_overload", "cache_path")(FunctionCache)
attrgetter("_optimize_final_module", "_finalize_final_module")(JITCodeLibrary)
attrgetter("_nrt")(CPUTargetOptions)
attrgetter("no_compile")(Flags)
attrgetter("insert_user_function")(CPUContext)
attrgetter("_replace")(CompileResult)
attrgetter("initialize")(rtsys)

# Kernels never allocate: their callers hand them every array. That lets Numba's reference
# counting be switched off, whose atomic updates would make the threads contend.
OPTIONS = {"_nrt": False}
_CHECKSUM = hashlib.sha256().digest_size


class _Entries:
    """A kernel's files. Each is named after its whole key, so no index can point at another's."""

    def __init__(self, folder: str, kernel: str) -> None:
        self.folder, self.kernel = Path(folder), kernel

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        is_whole = hashlib.sha256(content[_CHECKSUM:]).digest() == content[:_CHECKSUM]
        return pickle.loads(content[_CHECKSUM:]) if is_whole else None

    def save(self, key: Any, code: Any) -> None:
        content = dumps(code)
        with replacing(self._path(key)) as stream:
            stream.write(hashlib.sha256(content).digest() + content)

    def _path(self, key: Any) -> Path:
        """Numba's key holds the types of the arguments, the processor and its features."""
        whole = repr((key, numba.__version__, sys.implementation.cache_tag))
        return self.folder / f"{self.kernel}.{hashlib.sha256(whole.encode()).hexdigest()[:24]}.nbc"


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Keeps machine code on disk. An entry that cannot be read or written only costs time."""

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._cache_file = _Entries(self.cache_path, function.__qualname__)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Numba's own would first import the whole compiler, which takes most of a second."""
        rtsys.initialize(target_context)
        with suppress(OSError):
            return self._load_overload(signature, target_context)

    def save_overload(self, signature: Any, result: Any) -> None:
        """Keep what was just compiled."""
        with suppress(OSError):
            self._save_overload(signature, result)


class _Unfinished(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class InlineCompiler(Compiler):  # type: ignore[misc]
    """Stops at LLVM's code, which each calling kernel optimises as a part of its own.

    Numba would also make machine code of each function, anew at each level of calls. That is
    never run, and takes as long as all the rest of compiling.
    """

    def compile_extra(self, function: Any) -> Any:
        """Compile a function for kernels to call."""
        state = self.state
        state.flags.no_compile = True
        state.library = _Unfinished(state.targetctx.codegen(), function.__name__)
        result = super().compile_extra(function)
        key = state.library.__sizeof__  # Numba files the result under a built-in. None is called.
        state.targetctx.insert_user_function(key, result.fndesc, [state.library])
        return result._replace(entry_point=key)
