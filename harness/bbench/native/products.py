"""Matrix products that a kernel can call.

A tile of the result stays in the processor's registers while a row of `a` and a column of `b` pass by. Small
operands are read where they lie, which beats BLAS. Large ones are first copied, a block at a time, so that
they stay in the cache. Either way each sum is taken in order, so the choice changes no bit.
"""

import time
from functools import partial
from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils

from bbench.native.blocks import aligned, any_layout, copy, pointers
from bbench.native.instructions import AVX512, INDEX, WIDTH, intrinsic, load, prefetch, splat, store
from bbench.native.kernels import Array, inlined, kernel

__all__ = ["add_product", "product"]

TILE_ROWS, _TILE_VECTORS = (5, 5) if AVX512 else (4, 3)  # as many as the registers hold
PANEL = _TILE_VECTORS * WIDTH  # a tile's columns
_NEAR_ROWS, _NEAR_DEPTH = 120, 64  # of a block that is read where it lies
_FAR_DEPTH, _FAR_NUMBERS = 256, 2**16  # of a copied one
_SMALL, _NARROW, _REUSE = 2**17, 256, 16  # a copy pays if `b` has more numbers and columns, and `a` more rows
_AHEAD = 6  # rows of `b` that are fetched early

#: How many multiplications and additions this process's products have made, for `bbench benchmark`.
operations = np.zeros(1, np.int64)
_COUNTER = "bbench_operations"
binding.add_symbol(_COUNTER, operations.ctypes.data)  # cached code finds it by name


@intrinsic
def _count(_: Any, more: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        counter = builder.module.globals.get(_COUNTER) or ir.GlobalVariable(builder.module, INDEX, _COUNTER)
        builder.store(builder.add(builder.load(counter), values[0]), counter)

    return types.void(types.int64), build


def _tile_code(builder: Any, matrices: list[Any], place: list[Any], adding: Any, vectors: int) -> None:
    """Each of the matrices gives a pointer for a row and a column."""
    (a, b, out), (top, bottom, left, right, first, last, *later) = matrices, place
    # Rows past the bottom repeat the last one, and so write the same numbers to it again.
    rows = [builder.add(top, INDEX(row)) for row in range(TILE_ROWS)]
    final = builder.sub(bottom, INDEX(1))
    rows = [builder.select(builder.icmp_signed("<", row, bottom), row, final) for row in rows]
    # Likewise the last vector overlaps the one before, and needs no mask unless it is alone.
    columns = [(builder.add(left, INDEX(WIDTH * vector)), None) for vector in range(vectors - 1)]
    columns.append((builder.sub(right, INDEX(WIDTH)), None) if columns else (left, builder.sub(right, left)))
    zero = splat(builder, out(top, left).type.pointee(0))
    sums = [[cgutils.alloca_once_value(builder, zero) for _ in columns] for _ in rows]
    cells = [
        (own, out(row, start), live)
        for row, of_row in zip(rows, sums, strict=True)
        for own, (start, live) in zip(of_row, columns, strict=True)
    ]
    with builder.if_then(adding):
        for own, pointer, live in cells:
            builder.store(load(builder, pointer, live), own)
    for row in rows:
        for start, _ in columns:
            prefetch(builder, out(builder.add(row, INDEX(TILE_ROWS)), start))
    with cgutils.for_range(builder, last, start=first) as loop:
        for start, _ in columns if AVX512 else ():  # narrower vectors leave no time for it
            prefetch(builder, b(builder.add(loop.index, INDEX(_AHEAD)), start))
        for column in later:
            prefetch(builder, b(loop.index, column), level=2)
        of_b = [load(builder, b(loop.index, start), live) for start, live in columns]
        for row, of_row in zip(rows, sums, strict=True):
            of_a = splat(builder, builder.load(a(row, loop.index)))
            for own, vector in zip(of_row, of_b, strict=True):
                term = builder.fmul(of_a, vector, flags=["contract"])
                builder.store(builder.fadd(builder.load(own), term, flags=["contract"]), own)
    for own, pointer, live in cells:
        store(builder, builder.load(own), pointer, live)


def _along_row(builder: Any, pointer: Any, row: Any, column: Any) -> Any:
    return builder.gep(pointer(row, INDEX(0)), [column])


@intrinsic
def _tile(_: Any, a: Any, b: Any, out: Any, place: Any, adding: Any) -> Any:
    """`place` is the tile's first row and column, where they end, and the range of the inner index.

    It may end with a column of `b` that a later tile needs, which is fetched meanwhile.
    """

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        a, *others = (pointers(context, builder, signature.args[at], values[at]) for at in range(3))
        matrices = [a, *(partial(_along_row, builder, own) for own in others)]
        bounds = cgutils.unpack_tuple(builder, values[3])
        whole = builder.sdiv(builder.sub(builder.sub(bounds[3], bounds[2]), INDEX(1)), INDEX(WIDTH))
        for vectors in range(1, _TILE_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", whole, INDEX(vectors - 1))):
                _tile_code(builder, matrices, bounds, values[4], vectors)

    matrix = types.Array(out.dtype, 2, "A")
    return types.void(matrix, matrix, matrix, types.UniTuple(types.int64, len(place)), types.bool_), build


@inlined
def _even(size: int, most: int, unit: int) -> int:
    """The size, in whole units, of the fewest parts of about `most`, when they are as even as can be."""
    parts = -(-size // most)
    return unit * -(-size // (unit * parts))


@kernel
def _by_tiles(a: Array, b: Array, out: Array, adding: bool | np.bool_, tallest: int, deepest: int) -> None:
    (rows, depth), columns = a.shape, b.shape[1]
    vectors, panels = -(-columns // WIDTH), -(-columns // (_TILE_VECTORS * WIDTH))
    fewest, wider = divmod(vectors, max(panels, 1))  # even panels are the fastest
    for first in range(0, max(depth, 1), deepest):
        last = min(first + deepest, depth)
        for block in range(0, rows, tallest):
            bottom, right = min(block + tallest, rows), 0
            for panel in range(panels):
                left, right = right, min(right + (fewest + (panel < wider)) * WIDTH, columns)
                for top in range(block, bottom, TILE_ROWS):
                    _tile(a, b, out, (top, bottom, left, right, first, last), adding or first > 0)


@kernel
def _by_blocks(a: Array, b: Array, out: Array, adding: np.bool_) -> None:
    (rows, depth), columns, panel = a.shape, b.shape[1], _TILE_VECTORS * WIDTH
    deepest = _even(depth, _FAR_DEPTH, 1)
    widest = _even(columns, _FAR_NUMBERS // deepest, panel)
    # An odd number of vectors in a row keeps a column of them from crowding into one part of the cache.
    room_a, room_b = aligned(_NEAR_ROWS, _FAR_DEPTH + WIDTH, a), aligned(deepest, widest | WIDTH, b)
    for left in range(0, columns, widest):
        for first in range(0, depth, deepest):
            given = b[first : first + deepest, left : left + widest]
            of_b = any_layout(room_b[: len(given), : given.shape[1]])
            copy(given, of_b)
            for top in range(0, rows, _NEAR_ROWS):
                of_a = a[top : top + _NEAR_ROWS, first : first + deepest]
                if a.strides[1] != a.itemsize:
                    copy(of_a, any_layout(room_a[: len(of_a), : len(of_b)]))
                    of_a = room_a[: len(of_a), : len(of_b)]
                of_out = out[top : top + _NEAR_ROWS, left : left + widest]
                _by_tiles(of_a, of_b, of_out, adding or first > 0, TILE_ROWS, deepest)


@kernel
def _multiply(a: Array, b: Array, out: Array, adding: np.bool_) -> None:
    (rows, depth), columns = a.shape, b.shape[1]
    if len(b) != depth or out.shape[0] != rows or out.shape[1] != columns:
        raise ValueError("the shapes of a matrix product do not match")
    if columns > 1 and out.size and out.strides[1] != out.itemsize:
        raise ValueError("the rows of a matrix product's result must be contiguous")
    _count(2 * rows * depth * columns)
    scattered = columns > 1 and depth > 0 and b.strides[1] != b.itemsize
    if scattered or (b.size > _SMALL and columns > _NARROW and rows > _REUSE):
        _by_blocks(a, b, out, adding)
    else:
        _by_tiles(a, b, out, adding, _NEAR_ROWS, _NEAR_DEPTH)


@kernel
def product(a: Array, b: Array, out: Array) -> None:
    """out = a @ b. The rows of `out` must be contiguous; `a` and `b` may be transposes."""
    _multiply(any_layout(a), any_layout(b), any_layout(out), np.bool_(False))


@kernel
def add_product(a: Array, b: Array, out: Array) -> None:
    """out += a @ b"""
    _multiply(any_layout(a), any_layout(b), any_layout(out), np.bool_(True))


@kernel
def panels(b: Array, width: int) -> Array:
    """An aligned copy [panel, row, column] of a matrix's columns, `width` at a time and padded with zeros."""
    depth, columns = b.shape
    count = -(-columns // width)
    out = aligned(count * depth, width, b).reshape(count, depth, width)
    out[-1] = 0
    for panel in range(count):
        given = b[:, panel * width : (panel + 1) * width]
        copy(any_layout(given), any_layout(out[panel, :, : given.shape[1]]))
    return out


@inlined
def tile_product(a: Array, panel: Array, out: Array) -> None:
    """out = a @ panel, for at most TILE_ROWS rows and exactly PANEL columns. It checks no shape."""
    _count(2 * len(a) * panel.size)
    _tile(a, panel, out, (0, len(a), 0, PANEL, 0, len(panel)), False)


@kernel
def narrow_product(a: Array, panel: Array) -> Array:
    """a @ panel. It reads `a` once and along its rows, which suits one that is too large for the cache."""
    out = np.empty((len(a), panel.shape[1]), a.dtype)
    _count(2 * len(a) * panel.size)
    _by_tiles(any_layout(a), any_layout(panel), any_layout(out), np.bool_(False), TILE_ROWS, len(panel))
    return out


@kernel
def add_wide_product(a: Array, b: Array, out: Array) -> None:
    """out += a @ b, for a contiguous `b` that is too large for the cache and too little used to be copied."""
    (rows, depth), columns = a.shape, b.shape[1]
    _count(2 * rows * depth * columns)
    tiles = -(-rows // TILE_ROWS)
    for first in range(0, depth, _NEAR_DEPTH):
        last = min(first + _NEAR_DEPTH, depth)
        for left in range(0, columns, PANEL):
            right = min(left + PANEL, columns)
            for tile in range(tiles):  # between them they fetch the next panel
                later = right + (tile + 1) * PANEL // tiles
                _tile(a, b, out, (tile * TILE_ROWS, rows, left, right, first, last, later), True)


def best_rate() -> float:
    """The most float32 operations in a CPU second that this product, NumPy's or torch's reaches."""
    rates = []
    for rows, depth, columns in ((120, 128, 160), (384, 384, 384)):
        arrays = [np.ones(own, np.float32) for own in ((rows, depth), (depth, columns), (rows, columns))]
        a, b, out = map(torch.from_numpy, arrays)
        work = 2 * rows * depth * columns
        for multiply in (
            partial(product, *arrays),
            partial(np.matmul, *arrays),
            partial(torch.mm, a, b, out=out),
        ):
            for _ in range(20):
                start, times = time.process_time(), 200_000_000 // work
                for _ in range(times):
                    multiply()
                rates.append(times * work / max(time.process_time() - start, 1e-4))
    return max(rates)
