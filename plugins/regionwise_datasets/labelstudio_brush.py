"""Label Studio's brush masks: an RGBA picture as a stream of bits that holds run lengths."""

import io

import numpy as np

from regionwise_datasets.drawing import Patch, Size


def decode_brush(data: bytes, size: Size) -> Patch:
    """Return where the alpha channel is over half of its peak: a stroke has soft edges."""
    bits = io.BytesIO((np.unpackbits(np.frombuffer(data, np.uint8)) + ord("0")).tobytes())

    def read(count: int) -> int:
        digits = bits.read(count)
        if len(digits) < count:
            raise ValueError("a brush mask is cut short")
        return int(digits, 2)

    total, value_bits = read(32), read(5) + 1
    length_bits = [read(4) + 1 for _ in range(4)]
    if total != 4 * size[0] * size[1]:
        raise ValueError(f"a brush mask of {total // 4:,} pixels is on {size[1]}x{size[0]}")
    values, ends = [], [0]
    while ends[-1] < total:
        repeats, length = read(1), read(length_bits[read(2)]) + 1
        for step in [length] if repeats else [1] * length:
            values.append(read(value_bits))
            ends.append(min(ends[-1] + step, total))
    pixels = np.diff(np.array(ends) // 4)  # every fourth value is an alpha
    alphas = np.where(pixels > 0, values, 0)
    return 0, 0, np.repeat(alphas > alphas.max() / 2, pixels).reshape(size)
