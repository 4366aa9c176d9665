"""Sixteen floats as one value in a kernel, so that sixteen siblings cost one instruction.

Numba leaves short loops scalar. These few operations map to LLVM vectors, which each processor
runs at its own width. Nothing is fused or reordered, so all of them round alike. Positions are
checked only under `NUMBA_BOUNDSCHECK=1`.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from taxostream.text.wide import pointer

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT = ir.IntType(32)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    scalar = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(ir.Undefined), scalar, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, LANES)(None))


def _shuffle(builder: Any, left: Any, right: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_INT, len(order))(list(order)))


def _address(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> tuple[Any, Any]:
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return pointer(context, builder, kind, array, offset, vector), vector


@intrinsic  # type: ignore[untyped-decorator]
def spread(typing: Any, value: Any) -> Any:
    """The same number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], value)

    return _lanes(value), emit


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, offset: Any) -> Any:
    """Read `array[offset:offset + LANES]`, of float32 or a signed integer type."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, vector = _address(context, builder, array, *arguments)
        values = builder.load(address, align=1, typ=vector)
        return values if array.dtype == types.float32 else builder.sitofp(values, _VECTOR)

    return _lanes(array, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, offset: Any, values: Any) -> Any:
    """Write `array[offset:offset + LANES]`, of float32."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, _ = _address(context, builder, array, *arguments[:2])
        builder.store(arguments[2], address, align=1)
        return context.get_dummy_value()

    return types.void(array, types.int64, _lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def above(typing: Any, values: Any, bound: Any) -> Any:
    """A bit for each lane that exceeds `bound`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.fcmp_ordered(
            ">", arguments[0], _as_vector(context, builder, arguments[1], bound)
        )
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_lanes, bound), emit


def _lanewise(instruction: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on two values, of which either may be a plain number."""

    def typed(typing: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return instruction(
                builder,
                _as_vector(context, builder, arguments[0], left),
                _as_vector(context, builder, arguments[1], right),
            )

        return _lanes(left, right), emit

    return intrinsic(typed)


def _smaller(builder: Any, a: Any, b: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


smaller = _lanewise(_smaller)
larger = _lanewise(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
shifted = _lanewise(lambda builder, a, b: _shuffle(builder, a, b, [LANES, *range(LANES - 1)]))
"""Each lane of the first value moved up by one, with the second value in lane 0."""


@intrinsic  # type: ignore[untyped-decorator]
def least(typing: Any, values: Any) -> Any:
    """The smallest of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        [found] = arguments
        while half := found.type.count // 2:
            halves = [_shuffle(builder, found, found, range(at, at + half)) for at in (0, half)]
            found = _smaller(builder, *halves)
        return builder.extract_element(found, _INT(0))

    return types.float32(_lanes), emit


@intrinsic  # type: ignore[untyped-decorator]
def where(typing: Any, bits: Any, chosen: Any, other: Any) -> Any:
    """`chosen` in the lanes whose bit is set, and `other` in the rest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        flags = builder.trunc(arguments[0], ir.IntType(LANES))
        return builder.select(
            builder.bitcast(flags, ir.VectorType(ir.IntType(1), LANES)),
            _as_vector(context, builder, arguments[1], chosen),
            _as_vector(context, builder, arguments[2], other),
        )

    return _lanes(types.int64, chosen, other), emit


def _define(operations: list[Any], instruction: Callable[[Any, Any, Any], Any]) -> None:
    apply = _lanewise(instruction)

    def choose(left, right):  # type: ignore[no-untyped-def]  # Numba compares annotations.
        return (lambda left, right: apply(left, right)) if _lanes in (left, right) else None

    for operation in operations:
        overload(operation, jit_options={"forceinline": True})(choose)


_define([operator.add, operator.iadd], ir.IRBuilder.fadd)
_define([operator.sub], ir.IRBuilder.fsub)
_define([operator.mul], ir.IRBuilder.fmul)
