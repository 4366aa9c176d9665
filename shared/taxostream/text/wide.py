"""Operations on many bytes at once, in portable LLVM IR, for little-endian machines.

They read or write up to `PADDING` bytes from the position given, so every buffer has that much
spare at its end. Under `NUMBA_BOUNDSCHECK=1` they are checked like any other index.
"""

from collections.abc import Callable
from typing import Any, Final

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from taxostream.compiled import inlined

Bytes = NDArray[np.uint8]

BLOCK: Final = 32
PADDING: Final = 128
LINE: Final = 64
"""The bytes in a cache line."""
SPACE: Final = ord(" ")

_INT = ir.IntType(64)
_BLOCK = ir.VectorType(ir.IntType(8), BLOCK)


def pointer(context: Any, builder: Any, array_type: Any, array: Any, at: Any, kind: Any) -> Any:
    """The address of `array[at]` as that of a `kind`, which may span several items."""
    fields = context.make_array(array_type)(context, builder, array)
    if context.enable_boundscheck:
        items = context.get_abi_sizeof(kind) * 8 // array_type.dtype.bitwidth
        for index in (at, builder.add(at, _INT(items - 1))):
            cgutils.do_boundscheck(context, builder, index, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [at]), kind.as_pointer())


class _Code:
    """Writes the instructions of one operation."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.ir, self.array_type = context, builder, signature.args[0]

    def item_type(self) -> Any:
        return self.context.get_data_type(self.array_type.dtype)

    def pointer(self, array: Any, at: Any, kind: Any) -> Any:
        return pointer(self.context, self.ir, self.array_type, array, at, kind)

    def load(self, array: Any, at: Any, kind: Any) -> Any:
        return self.ir.load(self.pointer(array, at, kind), align=1)

    def store(self, array: Any, at: Any, value: Any) -> None:
        self.ir.store(value, self.pointer(array, at, value.type), align=1)

    def bits(self, flags: Any) -> Any:
        return self.ir.zext(self.ir.bitcast(flags, ir.IntType(flags.type.count)), _INT)

    def within(self, block: Any, first: str, last: str) -> Any:
        above_first = self.ir.sub(block, _BLOCK(ord(first)))
        return self.ir.icmp_unsigned("<=", above_first, _BLOCK(ord(last) - ord(first)))


def _operation(write: Callable[..., Any]) -> Any:
    """Make `write(code, *arguments)` callable from kernels, with every integer an int64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = cgutils.unpack_tuple(builder, arguments[0])
        inner = signature.replace(args=tuple(signature.args[0]))
        return write(_Code(context, builder, inner), *values) or _INT(0)

    def type_call(_context: Any, *given: Any) -> Any:
        kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in given]
        return types.int64(types.StarArgTuple.from_types(kinds)), generate

    type_call.__name__, type_call.__doc__ = write.__name__, write.__doc__
    return intrinsic(type_call)


def _uncounted(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    fields = context.make_array(kind)(context, builder, array)
    fields.meminfo, fields.parent = fields.meminfo.type(None), fields.parent.type(None)
    return fields._getvalue()


def _borrow(_context: Any, array: Any) -> Any:
    """View an array, as writable, without a reference count. Its owner must outlive the view.

    Counting costs two atomic operations for each array in each call, more than a word does.
    A view still costs a call, unless it was made in the same kernel: hot kernels borrow again.
    """
    view = array.copy(readonly=False)
    return view(array), lambda context, builder, _, given: _uncounted(
        context, builder, view, *given
    )


def _borrow_all(_context: Any, bundle: Any) -> Any:
    """`borrow` every array in a tuple, at any depth, keeping its type."""

    def strip(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.Array):
            return _uncounted(context, builder, kind, value)
        for at, member in enumerate(kind if isinstance(kind, types.BaseTuple) else ()):
            stripped = strip(context, builder, member, builder.extract_value(value, at))
            value = builder.insert_value(value, stripped, at)
        return value

    return bundle(bundle), lambda context, builder, _, given: strip(
        context, builder, bundle, *given
    )


borrow: Any = intrinsic(_borrow)
borrow_all: Any = intrinsic(_borrow_all)


@_operation
def load8(code: _Code, array: Any, at: Any) -> Any:
    """Eight bytes as an integer, the first one lowest."""
    return code.load(array, at, _INT)


@_operation
def store8(code: _Code, array: Any, at: Any, value: Any) -> None:
    """The reverse of `load8`."""
    code.store(array, at, value)


@_operation
def put(code: _Code, array: Any, at: Any, value: Any) -> None:
    """`array[at] = value`, without the test for a negative index."""
    code.store(array, at, code.ir.trunc(value, code.item_type()))


@_operation
def get(code: _Code, array: Any, at: Any) -> Any:
    """`array[at]` as an int64, without the test for a negative index."""
    return code.ir.zext(code.load(array, at, code.item_type()), _INT)


@_operation
def prefetch(code: _Code, array: Any, at: Any) -> None:
    """Start fetching `array[at]` into the cache. Harmless at any position."""
    fields = code.context.make_array(code.array_type)(code.context, code.ir, array)
    address, word = (
        code.ir.bitcast(code.ir.gep(fields.data, [at]), cgutils.voidptr_t),
        ir.IntType(32),
    )
    kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
    fetch = cgutils.get_or_insert_function(code.ir.module, kind, "llvm.prefetch.p0")
    code.ir.call(fetch, [address, word(0), word(3), word(1)])


@_operation
def copy_block(code: _Code, source: Any, at: Any, target: Any, out: Any) -> None:
    """Copy `BLOCK` bytes."""
    code.store(target, out, code.load(source, at, _BLOCK))


@_operation
def equal_bits(code: _Code, array: Any, at: Any, *wanted: Any) -> Any:
    """One bit for each of `BLOCK` bytes, set where it is one of `wanted`."""
    block, found = code.load(array, at, _BLOCK), _INT(0)
    for value in wanted:
        one = code.ir.insert_element(_BLOCK(0), code.ir.trunc(value, _BLOCK.element), _INT(0))
        each = code.ir.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), BLOCK)(0))
        found = code.ir.or_(found, code.bits(code.ir.icmp_unsigned("==", block, each)))
    return found


@_operation
def blank_bits(code: _Code, array: Any, at: Any) -> Any:
    """One bit for each of `BLOCK` bytes, set where it is a space or below."""
    return code.bits(code.within(code.load(array, at, _BLOCK), "\0", " "))


@_operation
def fold_block(code: _Code, source: Any, at: Any, target: Any, out: Any) -> Any:
    """Copy `BLOCK` bytes, letters lowered and all but digits blanked; give the non-ASCII bits."""
    block = code.load(source, at, _BLOCK)
    lower = code.ir.or_(block, _BLOCK(SPACE))
    kept = code.ir.or_(code.within(lower, "a", "z"), code.within(block, "0", "9"))
    code.store(target, out, code.ir.select(kept, lower, _BLOCK(SPACE)))
    return code.bits(code.ir.icmp_signed("<", block, _BLOCK(0)))


@_operation
def first_bit(code: _Code, bits: Any) -> Any:
    """The place of the lowest set bit, or 64."""
    return code.ir.cttz(bits, ir.IntType(1)(0))


@_operation
def later_bits(code: _Code, bits: Any) -> Any:
    """All but the lowest set bit. Numba's own subtraction may not overflow."""
    return code.ir.and_(bits, code.ir.sub(bits, _INT(1)))


@_operation
def low_bytes(code: _Code, value: Any, count: Any) -> Any:
    """The lowest `count` bytes of a value: none if it is negative, all from eight."""
    build = code.ir
    count = build.select(build.icmp_signed("<", count, _INT(0)), _INT(0), count)
    kept = build.and_(value, build.not_(build.shl(_INT(-1), build.shl(count, _INT(3)))))
    return build.select(build.icmp_signed("<", count, _INT(8)), kept, value)


@_operation
def mix(code: _Code, left: Any, right: Any) -> Any:
    """The two halves of the unsigned 128-bit product, XORed: the step of Wang Yi's wyhash."""
    build, double = code.ir, ir.IntType(128)
    product = build.mul(build.zext(left, double), build.zext(right, double))
    return build.trunc(build.xor(product, build.lshr(product, double(64))), _INT)


@inlined
def find(source: Bytes, at: int, end: int, wanted: tuple[int, ...]) -> int:
    """The first position from `at` that holds one of `wanted`, or `end`."""
    while at < end:
        found = equal_bits(source, at, *wanted)
        if found:
            return min(at + int(first_bit(found)), end)
        at += BLOCK
    return end


@inlined
def copy_until(
    source: Bytes, at: int, most: int, wanted: tuple[int, ...], target: Bytes, out: int
) -> int:
    """Copy at most `most` bytes, stopping before any of `wanted`, and say how many."""
    done = 0
    while done < most:
        copy_block(source, at + done, target, out + done)
        found = equal_bits(source, at + done, *wanted)
        if found:
            return min(done + int(first_bit(found)), most)
        done += BLOCK
    return most
