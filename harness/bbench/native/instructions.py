"""LLVM's vector instructions, from which `vectors` and `products` are made. `builder` is llvmlite's."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending
from numba.core import cgutils, codegen, config

_CHOSEN = config.CPU_FEATURES  # type: ignore[attr-defined]
_FEATURES = codegen.get_host_cpu_features() if _CHOSEN is None else _CHOSEN
AVX512 = "+avx512f" in _FEATURES
WIDTH = 16 if AVX512 else 8
INDEX, INT32 = ir.IntType(64), ir.IntType(32)

#: Makes a function for kernels of one that gives, for its arguments' types, a signature and the code.
intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic


def splat(builder: Any, number: Any) -> Any:
    vector = builder.insert_element(ir.VectorType(number.type, WIDTH)(ir.Undefined), number, INT32(0))
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, WIDTH)(None))


def call(builder: Any, name: str, returns: Any, *arguments: Any, **flags: Any) -> Any:
    signature = ir.FunctionType(returns, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments, **flags)


def suffix(vector_type: Any) -> str:
    return f"v{WIDTH}{vector_type.element.intrinsic_name}"


def live_lanes(builder: Any, left: Any) -> Any:
    numbers = ir.VectorType(INT32, WIDTH)(list(range(WIDTH)))
    return builder.icmp_signed("<", numbers, splat(builder, builder.trunc(left, INT32)))


def _whole_or_masked(builder: Any, left: Any, whole: Callable[[], Any], masked: Callable[[], Any]) -> None:
    """Before AVX-512 a masked access is slow, so only the last vector of a row takes one."""
    if left is None or AVX512:
        (whole if left is None else masked)()
        return
    with builder.if_else(builder.icmp_signed(">=", left, INDEX(WIDTH)), likely=True) as branches:
        for branch, access in zip(branches, (whole, masked), strict=True):
            with branch:
                access()


def load(builder: Any, pointer: Any, left: Any = None) -> Any:
    """The vector at a pointer to a number, of which at most `left` lanes are read."""
    kind = ir.VectorType(pointer.type.pointee, WIDTH)
    pointer, result = builder.bitcast(pointer, kind.as_pointer()), cgutils.alloca_once(builder, kind)
    name = f"llvm.masked.load.{suffix(kind)}.p0"

    def masked() -> Any:
        return call(builder, name, kind, pointer, INT32(1), live_lanes(builder, left), kind(None))

    _whole_or_masked(
        builder,
        left,
        lambda: builder.store(builder.load(pointer, align=1), result),
        lambda: builder.store(masked(), result),
    )
    return builder.load(result)


def _store_in_pieces(builder: Any, vector: Any, pointer: Any, left: Any) -> None:
    """Fewer than all lanes: half of them, a quarter and so on, as the bits of `left` say."""
    for size in (WIDTH >> halvings for halvings in range(1, WIDTH.bit_length())):
        taken = builder.and_(left, INDEX(size))
        low, high = (
            builder.shuffle_vector(vector, vector, ir.VectorType(INT32, size)(list(range(at, at + size))))
            for at in (0, size)
        )
        takes = builder.icmp_signed("!=", taken, INDEX(0))
        with builder.if_then(takes):
            builder.store(low, builder.bitcast(pointer, low.type.as_pointer()), align=1)
        vector, pointer = builder.select(takes, high, low), builder.gep(pointer, [taken])


def store(builder: Any, vector: Any, pointer: Any, left: Any = None) -> None:
    whole = builder.bitcast(pointer, vector.type.as_pointer())
    name = f"llvm.masked.store.{suffix(vector.type)}.p0"

    def masked() -> None:
        if AVX512:
            call(builder, name, ir.VoidType(), vector, whole, INT32(1), live_lanes(builder, left))
        else:  # AMD's earlier masked store takes dozens of cycles
            _store_in_pieces(builder, vector, pointer, left)

    _whole_or_masked(builder, left, lambda: builder.store(vector, whole, align=1), masked)


def prefetch(builder: Any, pointer: Any, level: int = 1) -> None:
    """Start to bring that line into the cache of that level. It may lie past the end of its array."""
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, INT32(0), INT32(4 - level), INT32(1))
