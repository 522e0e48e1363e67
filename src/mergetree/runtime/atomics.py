"""Updates that several threads' kernels may make to one array."""

from typing import Any

from llvmlite import ir
from numba import types

from mergetree.runtime.arrays import Indices
from mergetree.runtime.compiling import inline, intrinsic


def _entry(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, [args[1]])


@intrinsic
def lower_shared(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Lower one entry of a float64 array. Both numbers must be +0 or above."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # Such floats are ordered as their bit patterns are.
        word = ir.IntType(64)
        address = builder.bitcast(_entry(context, builder, signature, args), word.as_pointer())
        builder.atomic_rmw("umin", address, builder.bitcast(args[2], word), "monotonic")

    return types.void(array, types.intp, types.float64), lower


@intrinsic
def replace_if(typing: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    """Set an entry if it still holds what was expected, and say whether it did."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _entry(context, builder, signature, args)
        return builder.extract_value(builder.cmpxchg(address, *args[2:], "acq_rel", "acquire"), 1)

    return types.boolean(array, types.intp, array.dtype, array.dtype), lower


@inline
def lock(locks: Indices, index: int) -> None:
    """Spin until the lock is ours. Hold it for a few instructions only."""
    while not replace_if(locks, index, 0, 1):
        pass


@inline
def unlock(locks: Indices, index: int) -> None:
    """Give the lock back."""
    replace_if(locks, index, 1, 0)
