"""A matrix product of 16-bit integers, at twice the speed of float32.

Numba does not keep a block of sums in vector registers by itself, so the inner loop is spelled out
for LLVM. It names no instruction, and compiles for any processor.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

import core

COLUMNS, ROWS = 64, 4
_LANES = COLUMNS if binding.get_host_cpu_features().get("avx512bw") else 16  # that fit registers


@core.kernel
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray) -> None:
    """`out = left @ right`, where each int32 of the factors is two int16 along the summed axis.

    `left` is (M, D) with M a multiple of ROWS. `right` and `out` have COLUMNS contiguous columns.
    """
    for row in range(0, len(left), ROWS):
        for column in range(0, COLUMNS, _LANES):
            _block(left, right, out, row, column)  # type: ignore[call-arg]


@intrinsic
def _block(_: Any, left: Any, right: Any, out: Any, row: Any, column: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        sums, halves, wide = (
            ir.VectorType(ir.IntType(bits), count * _LANES)
            for bits, count in ((32, 1), (16, 2), (32, 2))
        )
        arrays = [
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args[:3], arguments)
        ]
        first, column = arguments[3:]
        rows = [builder.add(first, first.type(offset)) for offset in range(ROWS)]

        def address(which: int, *index: Any) -> Any:
            kind = signature.args[which]
            return cgutils.get_item_pointer(context, builder, kind, arrays[which], index)

        def lanes(vector: Any, chosen: Any) -> Any:
            return builder.shuffle_vector(vector, vector, sums(list(chosen)))

        def widened(pairs: Any) -> Any:
            return builder.sext(builder.bitcast(pairs, halves), wide)

        totals = [cgutils.alloca_once(builder, sums, zfill=True) for _ in rows]
        with cgutils.for_range(builder, builder.extract_value(arrays[1].shape, 0)) as loop:
            line = builder.bitcast(address(1, loop.index, column), sums.as_pointer())
            line = widened(builder.load(line, align=4))
            for at, total in zip(rows, totals):
                pair = builder.load(address(0, at, loop.index))
                pair = lanes(builder.insert_element(sums(None), pair, pair.type(0)), [0] * _LANES)
                products = builder.mul(widened(pair), line)
                even, odd = (lanes(products, range(start, 2 * _LANES, 2)) for start in (0, 1))
                builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        for at, total in zip(rows, totals):
            target = builder.bitcast(address(2, at, column), sums.as_pointer())
            builder.store(builder.load(total), target, align=4)

    return types.void(left, right, out, types.intp, types.intp), generate
