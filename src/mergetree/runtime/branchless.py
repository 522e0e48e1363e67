"""Choices without a branch, for conditions that the processor cannot foresee."""

from typing import Any

from llvmlite import ir
from numba import types

from mergetree.runtime.compiling import intrinsic


@intrinsic
def either(typing: Any, condition: Any, yes: Any, no: Any) -> Any:
    """Choose between two integers. Unless told not to, LLVM would branch for that in a loop."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        choice = builder.select(*args)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return yes(types.boolean, yes, yes), lower


@intrinsic
def ordinal(typing: Any, value: Any) -> Any:
    """Give the bits of a float64 of 0 or more, which are ordered as the floats are."""
    return types.int64(types.float64), lambda _, builder, __, args: builder.bitcast(
        args[0], ir.IntType(64)
    )


@intrinsic
def from_ordinal(typing: Any, bits: Any) -> Any:
    """Undo ``ordinal``."""
    return types.float64(types.int64), lambda _, builder, __, args: builder.bitcast(
        args[0], ir.DoubleType()
    )
