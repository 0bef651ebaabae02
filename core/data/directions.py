"""Fuzzy directional relations (section IV), counted exactly, a run of pixels at a time."""

import math

import numpy as np

from core.data.regions import Regions
from core.runtime.kernels import Floats, Ints, kernel

_FLARE = math.tan(math.pi / 8)  # each direction is a 45-degree cone
_COMPACTNESS = 0.85  # the share of its reduced box that a region fills
# The directions from left to right along a row that lies above the box, and below it.
_ABOVE, _BELOW = (6, 7, 0, 1, 2), (6, 5, 4, 3, 2)


def fuzzy_degrees(
    regions: Regions, pairs: np.ndarray, compactness: float = _COMPACTNESS
) -> np.ndarray:
    """Return (E, 8) degrees in the order of `DIRECTIONS`, for (E, 2) pairs of regions.

    Each is the share of the first region's pixels in that direction from the second's reduced box.
    """
    region, *columns = regions.spans()
    order = np.argsort(region, kind="stable")
    spans = np.stack(columns, axis=1, dtype=np.int64)[order]
    offsets = region[order].searchsorted(np.arange(len(regions) + 1))
    pairs = np.array(pairs, np.int64).reshape(-1, 2)
    boxes = np.zeros((len(regions), 4), np.int64)
    _reduce_boxes(spans, offsets, np.unique(pairs[:, 1]), compactness, boxes)
    return _count(spans, offsets, pairs, boxes) / regions.areas[pairs[:, :1]]


@kernel
def _reduce_boxes(
    spans: Ints, offsets: Ints, chosen: Ints, compactness: float, boxes: Ints
) -> None:
    """Peel each box's emptiest sides, tied ones together, until the region fills enough of it."""
    for m in chosen:
        own = spans[offsets[m] : offsets[m + 1]]
        y, x = own[0, 0], own[:, 1].min()
        top, left, bottom, right = 0, 0, own[-1, 0] + 1 - y, own[:, 2].max() - x
        filled = np.zeros((bottom, right), np.uint8)
        for row, start, end in own:
            filled[row - y, start - x : end - x] = 1
        rows, columns = np.zeros(bottom, np.int64), np.zeros(right, np.int64)
        inside = _tally(filled, top, left, bottom, right, rows, columns, 1)
        while inside > 0:
            boxes[m] = top + y, left + x, bottom + y, right + x
            height, width = bottom - top, right - left
            if inside >= compactness * height * width:
                break
            # Each side's share of the region, times height x width, to compare whole numbers.
            upper, lower = rows[top] * height, rows[bottom - 1] * height
            first, last = columns[left] * width, columns[right - 1] * width
            least = min(upper, lower, first, last)
            if upper == least:
                inside -= _tally(filled, top, left, top + 1, right, rows, columns, -1)
                top += 1
            if lower == least and top < bottom:
                inside -= _tally(filled, bottom - 1, left, bottom, right, rows, columns, -1)
                bottom -= 1
            if first == least:
                inside -= _tally(filled, top, left, bottom, left + 1, rows, columns, -1)
                left += 1
            if last == least and left < right:
                inside -= _tally(filled, top, right - 1, bottom, right, rows, columns, -1)
                right -= 1


@kernel
def _tally(
    filled: Ints, top: int, left: int, bottom: int, right: int, rows: Ints, columns: Ints, sign: int
) -> int:
    """Add a rectangle's pixels of the region to the row and column counts, or take them off."""
    total = 0
    for y in range(np.uint64(top), np.uint64(bottom)):
        found = 0
        for x in range(np.uint64(left), np.uint64(right)):
            found += filled[y, x]
            columns[x] += sign * filled[y, x]
        rows[y] += sign * found
        total += found
    return total


@kernel
def _count(spans: Ints, offsets: Ints, pairs: Ints, boxes: Ints) -> Floats:
    counts = np.zeros((len(pairs), 8))
    cuts = np.empty(6, np.int64)  # along a row, five directions lie between these columns
    cuts[0], cuts[5] = 0, 1 << 40
    for e in range(len(pairs)):
        n, m = pairs[e, 0], pairs[e, 1]
        top, left, bottom, right = boxes[m, 0], boxes[m, 1], boxes[m, 2] - 1, boxes[m, 3] - 1
        row, rise = -1, 0.0
        for run in range(offsets[n], offsets[n + 1]):
            if spans[run, 0] != row:
                row = spans[run, 0]
                if top <= row <= bottom:  # inside the box, offsets are from its centre
                    rise = (top + bottom) / 2 - row
                    start = end = (left + right) / 2
                else:  # outside, from its nearest point
                    rise, start, end = float(top - row if row < top else bottom - row), left, right
                near, far = abs(rise) * _FLARE, abs(rise) / _FLARE
                cuts[1], cuts[2] = math.ceil(start - far), math.ceil(start - near)
                cuts[3], cuts[4] = math.floor(end + near) + 1, math.floor(end + far) + 1
                for cut in range(1, 5 if top <= row <= bottom else 1):
                    cuts[cut] = min(max(cuts[cut], left), right + 1)
            for piece in range(5):
                pixels = min(spans[run, 2], cuts[piece + 1]) - max(spans[run, 1], cuts[piece])
                if pixels > 0 and piece == 2 and rise == 0:  # the very centre has no direction
                    for direction in range(8):
                        counts[e, direction] += pixels / 8
                elif pixels > 0:
                    counts[e, _ABOVE[piece] if rise > 0 else _BELOW[piece]] += pixels
    return counts
