"""Vectors of 16 numbers for kernels, where LLVM would not find the vector code by itself.

They are LLVM's portable vectors, which it maps to whatever registers the processor has. Each
lane's arithmetic is plain IEEE, so a lane's result equals that of the scalar code to the bit.
Lanes take ``+ - * /``, comparisons, and ``& |``. Loads and stores check no bounds.
"""

import math
import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from mergetree.runtime.compiling import intrinsic
from mergetree.runtime.processor import compiles_for

WIDTH = 16
_CACHE_LINE = 64
Lanes: TypeAlias = Any


def loadable(n: int, dtype: Any) -> Any:
    """Make an array from whose every place whole lanes can be loaded."""
    return np.zeros(n + WIDTH, dtype)[:n]


def aligned(shape: tuple[int, ...], dtype: Any, make: Any = np.zeros) -> Any:
    """Make an array that starts on a cache line, so that no load of lanes straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = make(size + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + size].view(dtype).reshape(shape)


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
_define(operator.truediv, ir.IRBuilder.fdiv, None)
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


@intrinsic
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read the lanes that start at a flat offset into a C-contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return _LanesType(array.dtype)(array, offset), lower


@intrinsic
def store(typing: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """Write the lanes at a flat offset into a C-contiguous array."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    return types.void(array, offset, _LanesType(array.dtype)), lower


@intrinsic
def spread(typing: Any, value: Any) -> Any:
    """Put one value in every lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        blank = context.get_value_type(signature.return_type)(ir.Undefined)
        first = builder.insert_element(blank, args[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, blank, ir.VectorType(ir.IntType(32), WIDTH)(None))

    return _LanesType(value)(value), lower


@intrinsic
def where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Choose lane by lane."""
    return yes(mask, yes, yes), lambda context, builder, signature, args: builder.select(*args)


@intrinsic
def lowest(typing: Any, a: Any, b: Any) -> Any:
    """Take the smaller float in each lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *args), *args)

    return a(a, a), lower


@intrinsic
def highest(typing: Any, a: Any, b: Any) -> Any:
    """Take the larger number in each lane."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        compare = (
            builder.fcmp_ordered if isinstance(a.element, types.Float) else builder.icmp_signed
        )
        return builder.select(compare(">", *args), *args)

    return a(a, a), lower


def _by_halves(combine: Any) -> Any:
    """Lower a reduction that combines the lanes' two halves until one lane is left."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values, number = args[0], ir.IntType(32)
        while (half := values.type.count // 2) >= 1:
            a, b = (
                builder.shuffle_vector(
                    values, values, ir.VectorType(number, half)([*range(first, first + half)])
                )
                for first in (0, half)
            )
            values = combine(builder, a, b)
        return builder.extract_element(values, number(0))

    return lower


@intrinsic
def least(typing: Any, lanes: Any) -> Any:
    """Take the smallest of the floats."""
    return lanes.element(lanes), _by_halves(
        lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
    )


@intrinsic
def added(typing: Any, lanes: Any) -> Any:
    """Add up the lanes, in the same order on every processor."""
    is_float = isinstance(lanes.element, types.Float)
    return lanes.element(lanes), _by_halves(ir.IRBuilder.fadd if is_float else ir.IRBuilder.add)


@intrinsic
def counting(typing: Any) -> Any:
    """Give each lane its number."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return ir.VectorType(ir.IntType(32), WIDTH)([*range(WIDTH)])

    return _LanesType(types.int32)(), lower


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """Pack a mask into an integer, lane 0 lowest. It is 0 where no lane is set."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), lower


@intrinsic
def first_bit(typing: Any, word: Any) -> Any:
    """Find the lowest set bit of a non-zero int64."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.true_bit)

    return types.int64(types.int64), lower


@intrinsic
def count_bits(typing: Any, words: Any) -> Any:
    """Count the set bits in each lane of 64-bit words."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        form = ir.FunctionType(args[0].type, [args[0].type])
        count = cgutils.get_or_insert_function(builder.module, form, f"llvm.ctpop.v{WIDTH}i64")
        return builder.call(count, args)

    return words(words), lower


@intrinsic
def as_floats(typing: Any, numbers: Any) -> Any:
    """Convert lanes of integers or float32 to float64."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convert = builder.fpext if numbers.element == types.float32 else builder.sitofp
        return convert(args[0], context.get_value_type(signature.return_type))

    return _LanesType(types.float64)(numbers), lower


@intrinsic
def as_singles(typing: Any, numbers: Any) -> Any:
    """Round lanes of integers or float64 to float32."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        convert = builder.fptrunc if numbers.element == types.float64 else builder.sitofp
        return convert(args[0], context.get_value_type(signature.return_type))

    return _LanesType(types.float32)(numbers), lower


@intrinsic
def add_pair_products(typing: Any, total: Any, a: Any, b: Any) -> Any:
    """Read each int32 of a and b as two int16, and add their dot product to the total.

    LLVM recognises this form, and on x86 makes one or two instructions of it.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves, wide = (ir.VectorType(ir.IntType(size), 2 * WIDTH) for size in (16, 32))
        products = builder.mul(*(builder.sext(builder.bitcast(v, halves), wide) for v in args[1:]))
        even, odd = (
            builder.shuffle_vector(products, products, args[0].type([*range(first, 2 * WIDTH, 2)]))
            for first in (0, 1)
        )
        return builder.add(args[0], builder.add(even, odd))

    return total(total, total, total), lower


@intrinsic
def pair_gaps(typing: Any, a: Any, b: Any) -> Any:
    """Read each int32 of a and b as two int16, and give the sizes of their differences likewise."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        halves = ir.VectorType(ir.IntType(16), 2 * WIDTH)
        gaps = builder.sub(*(builder.bitcast(lanes, halves) for lanes in args))
        is_negative = builder.icmp_signed("<", gaps, halves(None))
        return builder.bitcast(builder.select(is_negative, builder.neg(gaps), gaps), args[0].type)

    return a(a, a), lower


@intrinsic
def add_byte_products(typing: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Read each int32 as four bytes, and add two products to each int16 of the total. Needs AVX2.

    The sum of the two products saturates, and the total wraps around.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def numbers(size: int, count: int) -> Any:
            return ir.VectorType(ir.IntType(size), count)

        def part(lanes: Any, first: int) -> Any:
            half = builder.shuffle_vector(lanes, lanes, numbers(32, 8)([*range(first, first + 8)]))
            return builder.bitcast(half, numbers(8, 32))

        form = ir.FunctionType(numbers(16, 16), [numbers(8, 32)] * 2)
        multiply = cgutils.get_or_insert_function(builder.module, form, "llvm.x86.avx2.pmadd.ub.sw")
        halves = [builder.call(multiply, [part(v, first) for v in args[1:]]) for first in (0, 8)]
        products = builder.shuffle_vector(*halves, numbers(32, 32)([*range(32)]))
        sums = builder.add(builder.bitcast(args[0], products.type), products)
        return builder.bitcast(sums, args[0].type)

    return total(total, total, total), lower


@intrinsic
def add_quad_products(typing: Any, total: Any, unsigned: Any, signed: Any) -> Any:
    """Read each int32 as four bytes, and add their dot product to the total.

    With VNNI that is one instruction. Elsewhere it is spelt out, which is slow.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = args[0].type
        if compiles_for("avx512vnni"):
            form, name = ir.FunctionType(words, [words] * 3), "llvm.x86.avx512.vpdpbusd.512"
            return builder.call(cgutils.get_or_insert_function(builder.module, form, name), args)
        result, top = args[0], words([24] * WIDTH)
        for byte in range(4):
            ours, theirs = (builder.shl(each, words([8 * byte] * WIDTH)) for each in args[1:])
            result = builder.add(
                result, builder.mul(builder.lshr(ours, top), builder.ashr(theirs, top))
            )
        return result

    return total(total, total, total), lower
