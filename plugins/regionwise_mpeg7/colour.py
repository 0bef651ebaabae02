"""Scalable Color: a Haar transform of a 256-bin HSV histogram."""

import numpy as np

import core
from regionwise_mpeg7.tables import COLOUR_BITS, COLOUR_OFFSETS

_VALUE, _SATURATION, _HUE = 1, 2, 3
_STEPS = (_HUE, _SATURATION, _VALUE, _HUE, _SATURATION, _VALUE, _HUE, _HUE)


def measure(pixels: np.ndarray, regions: core.Regions) -> np.ndarray:
    """Return each region's HSV histogram, as (N, 256) pixel counts."""
    return _histograms(pixels, *regions.spans(), len(regions))


def quantise(counts: np.ndarray) -> np.ndarray:
    shares = np.floor(2047 * counts / counts.sum(axis=1, keepdims=True) + 0.49999)
    sums = np.minimum(15, np.floor(15 * (shares / 818.8) ** 0.4 + 0.5)).reshape(-1, 4, 4, 16)
    differences = []
    for axis in _STEPS:
        even, odd = (sums.take(range(first, sums.shape[axis], 2), axis) for first in (0, 1))
        sums = even + odd
        differences.append((odd - even).reshape(len(counts), -1))
    d1, d2, d3, d4, d5, d6, d7, d8 = differences
    ordered = [sums[:, 0, 0], d7[:, :1], d8, d7[:, 1:], d5[:, :4], d6, d5[:, 4:], d4, d3, d2, d1]
    limits = 2 ** (COLOUR_BITS - 1) - 1
    return np.clip(np.hstack(ordered) - COLOUR_OFFSETS, -limits, limits)


@core.kernel
def _histograms(
    pixels: np.ndarray,
    regions: np.ndarray,
    rows: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    count: int,
) -> np.ndarray:
    counts = np.zeros((count, 256), np.int64)
    for run in range(len(regions)):
        line = pixels[rows[run], lefts[run] : rights[run]]
        for x in range(len(line)):
            counts[regions[run], _bin(line[x])] += 1
    return counts


@core.kernel
def _bin(pixel: np.ndarray) -> int:
    """Bin as the reference software does: hue ends at 255, and pure red is in the last hue bin."""
    zero = np.int64(0)  # adding it widens uint8, with or without numba
    red, green, blue = pixel[0] + zero, pixel[1] + zero, pixel[2] + zero
    value = max(red, green, blue)
    chroma = value - min(red, green, blue)
    if red == value:
        turn = green - blue + (0 if green > blue else 6 * chroma)
    elif green == value:
        turn = 2 * chroma + blue - red
    else:
        turn = 4 * chroma + red - green
    hue = np.uint32(255 * turn) // np.uint32(max(6 * chroma, 1))
    saturation = np.uint32(255 * chroma) // np.uint32(max(value, 1))
    return 64 * (int(value) >> 6) + 16 * (int(saturation) >> 6) + (int(hue) >> 4)
