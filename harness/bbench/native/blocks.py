"""Copies of matrices in any layout, for the products. A transpose goes a square of vectors at a time."""

from typing import Any

import numpy as np
from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils

from bbench.native.instructions import INDEX, INT32, WIDTH, intrinsic, load, prefetch, store
from bbench.native.kernels import Array, kernel

_LINE = 64  # bytes that the caches move together


@intrinsic
def any_layout(_: Any, x: Any) -> Any:
    """So that a kernel is compiled once for each precision."""
    kind = x.copy(layout="A")

    def build(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        context.nrt.incref(builder, kind, values[0])
        return values[0]

    return kind(kind), build


def pointers(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    """A function that gives a matrix's pointer for a row and a column."""
    array = context.make_array(kind)(context, builder, value)
    return lambda *index: cgutils.get_item_pointer(context, builder, kind, array, index)


@intrinsic
def fetch(_: Any, x: Any, at: Any) -> Any:
    """Start to bring a contiguous array's number at that flat index, even past the end, into the cache."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        array = context.make_array(x)(context, builder, values[0])
        prefetch(builder, builder.gep(array.data, [values[1]]), level=2)

    return types.void(x, types.int64), build


@intrinsic
def _copy_vector(_: Any, x: Any, out: Any, row: Any, left: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, target = (pointers(context, builder, signature.args[at], values[at]) for at in range(2))
        row, left = values[2:]
        prefetch(builder, source(builder.add(row, INDEX(4)), left))
        store(builder, load(builder, source(row, left)), target(row, left))

    return types.void(x, out, types.int64, types.int64), build


@intrinsic
def _copy_square(_: Any, x: Any, out: Any, top: Any, left: Any) -> Any:
    """From contiguous columns to contiguous rows."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, target = (pointers(context, builder, signature.args[at], values[at]) for at in range(2))
        (top, left), half = values[2:], WIDTH // 2
        vectors = [load(builder, source(top, builder.add(left, INDEX(at)))) for at in range(WIDTH)]
        for at in range(WIDTH, 2 * WIDTH):
            prefetch(builder, source(top, builder.add(left, INDEX(at))))
        zipped = [lane // 2 + lane % 2 * WIDTH for lane in range(WIDTH)]
        orders = [ir.VectorType(INT32, WIDTH)([lane + start for lane in zipped]) for start in (0, half)]
        for _ in range(half.bit_length()):  # each round of perfect shuffles swaps one bit of the two indices
            pairs = zip(vectors[:half], vectors[half:], strict=True)
            vectors = [builder.shuffle_vector(*pair, order) for pair in pairs for order in orders]
        for at, vector in enumerate(vectors):
            store(builder, vector, target(builder.add(top, INDEX(at)), left))

    return types.void(x, out, types.int64, types.int64), build


@kernel
def copy(x: Array, out: Array) -> None:
    """Into a matrix with contiguous rows. The last vector or square overlaps the one before."""
    rows, columns = x.shape
    if columns >= WIDTH and x.strides[1] == x.itemsize:
        for row in range(rows):
            for left in range(0, columns, WIDTH):
                _copy_vector(x, out, row, min(left, columns - WIDTH))
    elif min(rows, columns) >= WIDTH and x.strides[0] == x.itemsize:
        for left in range(0, columns, WIDTH):
            for top in range(0, rows, WIDTH):
                _copy_square(x, out, min(top, rows - WIDTH), min(left, columns - WIDTH))
    else:
        for row in range(rows):
            for column in range(columns):
                out[row, column] = x[row, column]


@kernel
def aligned(rows: int, columns: int, like: Array) -> Array:
    """An empty matrix that begins where a line of the caches does."""
    room = np.empty(rows * columns + _LINE, like.dtype)
    skipped = -np.int64(room.ctypes.data) % _LINE // room.itemsize
    return room[skipped : skipped + rows * columns].reshape(rows, columns)
