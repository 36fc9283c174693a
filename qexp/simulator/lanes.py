# mypy: disable-error-code="no-untyped-def, no-untyped-call, misc, untyped-decorator"
"""A SIMD vector of LANES floats for Numba, whose own vectoriser gives up on these short loops.

LLVM maps it to whatever registers the processor has. Nothing here checks bounds.
"""

import operator

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 8
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_INDEX = ir.IntType(64)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager, lanes_type):
        super().__init__(manager, lanes_type, _VECTOR)


_lanes = _Lanes("Lanes")


def _element(context, builder, array_type, array, index):
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def _slot(context, builder, signature, arguments):
    first = builder.mul(arguments[1], _INDEX(LANES))
    element = _element(context, builder, signature.args[0], arguments[0], first)
    return builder.bitcast(element, _VECTOR.as_pointer())


def _scattered(context, builder, signature, arguments):
    for lane in map(_INDEX, range(LANES)):
        start = builder.load(_element(context, builder, signature.args[1], arguments[1], lane))
        index = builder.add(start, arguments[2])
        yield lane, _element(context, builder, signature.args[0], arguments[0], index)


@intrinsic
def load(typer, array, slot):
    """Return array[LANES * slot : LANES * (slot + 1)]."""

    def generate(context, builder, signature, arguments):
        return builder.load(_slot(context, builder, signature, arguments), align=8)

    return _lanes(array, types.int64), generate


@intrinsic
def store(typer, array, slot, vector):
    """Set array[LANES * slot : LANES * (slot + 1)]."""

    def generate(context, builder, signature, arguments):
        builder.store(arguments[2], _slot(context, builder, signature, arguments), align=8)

    return types.void(array, types.int64, _lanes), generate


@intrinsic
def gather(typer, array, starts, offset):
    """Return array.flat[starts + offset]."""

    def generate(context, builder, signature, arguments):
        vector = _VECTOR(None)
        for lane, element in _scattered(context, builder, signature, arguments):
            vector = builder.insert_element(vector, builder.load(element), lane)
        return vector

    return _lanes(array, starts, types.int64), generate


@intrinsic
def scatter(typer, array, starts, offset, vector):
    """Set array.flat[starts + offset]."""

    def generate(context, builder, signature, arguments):
        for lane, element in list(_scattered(context, builder, signature, arguments)):
            builder.store(builder.extract_element(arguments[3], lane), element)

    return types.void(array, starts, types.int64, _lanes), generate


@intrinsic
def splat(typer, value):
    """Return `value` in every lane."""

    def generate(context, builder, signature, arguments):
        vector = _VECTOR(None)
        for lane in range(LANES):
            vector = builder.insert_element(vector, arguments[0], _INDEX(lane))
        return vector

    return _lanes(types.float64), generate


@intrinsic
def count_bits(typer, value):
    """Return the number of bits set."""
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


def _define(function, instruction):
    @intrinsic
    def apply(typer, left, right):
        def generate(context, builder, signature, arguments):
            return getattr(builder, instruction)(*arguments, flags=("contract",))

        return _lanes(_lanes, _lanes), generate

    @overload(function)
    def on_lanes(left, right):
        return (lambda left, right: apply(left, right)) if left == right == _lanes else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
