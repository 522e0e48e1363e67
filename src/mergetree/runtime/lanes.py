"""Vectors of 16 numbers for kernels, where LLVM would not find the vector code by itself.

They are LLVM's portable vectors, which it maps to whatever registers the processor has. Each
lane's arithmetic is plain IEEE, so a lane's result equals that of the scalar code to the bit.
Lanes take ``+ - *``, comparisons, and ``& |``. Loads and stores check no bounds.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16
Lanes: TypeAlias = Any

_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        element = manager.lookup(lanes.element).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _define(operation: Any, on_floats: Any, on_integers: Any, result: Any = None) -> None:
    @type_callable(operation)  # type: ignore[untyped-decorator]
    def infer(context: Any) -> Any:
        return lambda a, b: (result or a) if isinstance(a, _LanesType) and a == b else None

    @lower_builtin(operation, _LanesType, _LanesType)  # type: ignore[untyped-decorator]
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        floats = isinstance(signature.args[0].element, types.Float)
        return (on_floats if floats else on_integers)(builder, *args)


def _define_comparison(operation: Any, symbol: str) -> None:
    _define(
        operation,
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
        lambda builder, a, b: builder.icmp_signed(symbol, a, b),
        _LanesType(types.boolean),
    )


_define(operator.add, ir.IRBuilder.fadd, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.fsub, ir.IRBuilder.sub)
_define(operator.mul, ir.IRBuilder.fmul, ir.IRBuilder.mul)
_define(operator.and_, None, ir.IRBuilder.and_)
_define(operator.or_, None, ir.IRBuilder.or_)
_define_comparison(operator.lt, "<")
_define_comparison(operator.eq, "==")
_define_comparison(operator.ne, "!=")


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    vector = context.get_value_type(_LanesType(signature.args[0].dtype))
    return builder.bitcast(builder.gep(array.data, [offset]), vector.as_pointer())


@_intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read the lanes that start at a flat offset into a C-contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return _LanesType(array.dtype)(array, offset), lower


@_intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes at a flat offset into a C-contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, offset, _LanesType(array.dtype)), lower


@_intrinsic
def spread(typing: Any, value: Any) -> Any:
    """Put one value in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LanesType(value)(value), lower


@_intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane."""
    return yes(mask, yes, yes), lambda context, builder, signature, args: builder.select(*args)


@_intrinsic
def lowest(typing: Any, a: Any, b: Any) -> Any:
    """Take the smaller float in each lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return a(a, a), lower


@_intrinsic
def highest(typing: Any, a: Any, b: Any) -> Any:
    """Take the larger float in each lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return a(a, a), lower


@_intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """Pack a mask into an integer, lane 0 lowest. It is 0 where no lane is set."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), lower


@_intrinsic
def first_bit(typing: Any, word: Any) -> Any:
    """Find the lowest set bit of a non-zero int64."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), lower


@_intrinsic
def lower_shared(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Lower one entry of a float64 array atomically. Both numbers must be +0 or above."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        # Such floats are ordered as their bit patterns are.
        word = ir.IntType(64)
        address = builder.bitcast(_address(context, builder, signature, args), word.as_pointer())
        builder.atomic_rmw("umin", address, builder.bitcast(args[2], word), "monotonic")

    return types.void(array, index, types.float64), lower
