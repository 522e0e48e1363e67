"""Ask for memory before it is needed, in sweeps whose next steps are known but scattered."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from mergetree.runtime.arrays import Indices
from mergetree.runtime.compiling import inline, intrinsic

_STEPS_AHEAD = 24


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Start to load the entry at a flat offset. It is a hint, and safe at any offset."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address = builder.bitcast(builder.gep(data, [args[1]]), cgutils.voidptr_t)
        for_reading, into_all_caches, as_data = map(cgutils.int32_t, (0, 3, 1))
        form = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, form, "llvm.prefetch.p0")
        builder.call(hint, [address, for_reading, into_all_caches, as_data])

    return types.void(array, types.intp), lower


@inline
def ahead(steps: Indices, step: int, share: int = 1) -> int:
    """Give a later step: far enough for a load to arrive, or that distance over ``share``."""
    return min(step + _STEPS_AHEAD // share, len(steps) - 1)
