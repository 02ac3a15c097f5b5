"""Matrix products that a kernel can call. On small matrices they beat BLAS, which first copies its operands.

A tile of the result stays in the processor's registers while a row of `a` and a column of `b` pass by.
"""

import time
from functools import partial
from typing import Any

import numpy as np
import torch
from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils

from bbench.native.instructions import AVX512, INDEX, WIDTH, intrinsic, load, splat, store
from bbench.native.kernels import Array, kernel

__all__ = ["add_product", "product"]

_TILE_ROWS, _TILE_VECTORS = (5, 5) if AVX512 else (4, 3)  # as many as the registers hold
_BLOCK_ROWS, _BLOCK_DEPTH = 130 if AVX512 else 128, 64  # so that the operands stay in the nearest caches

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
    (a, b, out), (top, bottom, left, right, first, last) = matrices, place
    # Rows past the bottom repeat the last one, and so write the same numbers to it again.
    rows = [builder.add(top, INDEX(row)) for row in range(_TILE_ROWS)]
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
    with cgutils.for_range(builder, last, start=first) as loop:
        of_b = [load(builder, b(loop.index, start), live) for start, live in columns]
        for row, of_row in zip(rows, sums, strict=True):
            of_a = splat(builder, builder.load(a(row, loop.index)))
            for own, vector in zip(of_row, of_b, strict=True):
                term = builder.fmul(of_a, vector, flags=["contract"])
                builder.store(builder.fadd(builder.load(own), term, flags=["contract"]), own)
    for own, pointer, live in cells:
        store(builder, builder.load(own), pointer, live)


@intrinsic
def _tile(_: Any, a: Any, b: Any, out: Any, place: Any, adding: Any) -> Any:
    """`place` is the tile's first row and column, where they end, and the range of the inner index."""

    def build(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def pointers(kind: Any, value: Any) -> Any:
            array = context.make_array(kind)(context, builder, value)

            def at(*index: Any) -> Any:
                return cgutils.get_item_pointer(context, builder, kind, array, index)

            return at if value is values[0] else lambda row, column: builder.gep(at(row, INDEX(0)), [column])

        matrices = list(map(pointers, signature.args[:3], values[:3]))
        bounds = cgutils.unpack_tuple(builder, values[3])
        whole = builder.sdiv(builder.sub(builder.sub(bounds[3], bounds[2]), INDEX(1)), INDEX(WIDTH))
        for vectors in range(1, _TILE_VECTORS + 1):
            with builder.if_then(builder.icmp_signed("==", whole, INDEX(vectors - 1))):
                _tile_code(builder, matrices, bounds, values[4], vectors)

    any_layout = types.Array(out.dtype, 2, "A")
    return types.void(any_layout, any_layout, any_layout, types.UniTuple(types.int64, 6), types.bool_), build


@intrinsic
def _any_layout(_: Any, x: Any) -> Any:
    """So that `_multiply` is compiled once for each precision."""
    kind = x.copy(layout="A")
    return kind(
        kind
    ), lambda context, builder, _, values: context.nrt.incref(builder, kind, values[0]) or values[0]


@kernel
def _multiply(a: Array, b: Array, out: Array, adding: np.bool_) -> None:
    (rows, depth), columns = a.shape, b.shape[1]
    if len(b) != depth or out.shape[0] != rows or out.shape[1] != columns:
        raise ValueError("the shapes of a matrix product do not match")
    if columns > 1 and out.size and b.size and not b.strides[1] == out.strides[1] == out.itemsize:
        raise ValueError("the rows of a matrix product's second operand and result must be contiguous")
    _count(2 * rows * depth * columns)
    vectors = -(-columns // WIDTH)
    panels = -(-vectors // _TILE_VECTORS)
    for first in range(0, max(depth, 1), _BLOCK_DEPTH):
        last = min(first + _BLOCK_DEPTH, depth)
        for block in range(0, rows, _BLOCK_ROWS):
            right = 0
            for panel in range(1, panels + 1):  # of even widths, since a narrow one is slow
                left, right = right, min(vectors * panel // panels * WIDTH, columns)
                for top in range(block, min(block + _BLOCK_ROWS, rows), _TILE_ROWS):
                    _tile(a, b, out, (top, rows, left, right, first, last), adding or first > 0)


@kernel
def product(a: Array, b: Array, out: Array) -> None:
    """out = a @ b. The rows of `b` and `out` must be contiguous; `a` may be a transpose."""
    _multiply(_any_layout(a), _any_layout(b), _any_layout(out), np.bool_(False))


@kernel
def add_product(a: Array, b: Array, out: Array) -> None:
    """out += a @ b"""
    _multiply(_any_layout(a), _any_layout(b), _any_layout(out), np.bool_(True))


def best_rate() -> float:
    """The most float32 operations in a CPU second that this product, NumPy's or torch's reaches."""
    rates = []
    for rows, depth, columns in ((130, 128, 160), (384, 384, 384)):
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
