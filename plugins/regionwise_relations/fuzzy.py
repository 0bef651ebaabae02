"""Fuzzy directional relations (section IV), counted exactly, a run of pixels at a time."""

import math

import numpy as np

import core

FLARE = math.tan(math.pi / 8)  # each direction is a 45-degree cone
# The directions from left to right along a row that lies above the box, and below it.
_ABOVE, _BELOW = (6, 7, 0, 1, 2), (6, 5, 4, 3, 2)


def degrees(regions: core.Regions, compactness: float) -> np.ndarray:
    """(N, N, 8): the share of region n's pixels in each direction from region m's reduced box."""
    boxes = _reduced_boxes(regions.label_map, regions.boxes, compactness)
    return _count(*regions.spans(), boxes) / regions.areas[:, None, None]


@core.kernel
def _reduced_boxes(labels: np.ndarray, boxes: np.ndarray, compactness: float) -> np.ndarray:
    """Peel each box's emptiest sides, tied ones together, until the region fills enough of it."""
    reduced = boxes.astype(np.int64)
    for m in range(len(boxes)):
        top, left, bottom, right = reduced[m]
        rows, columns = np.zeros(labels.shape[0], np.int64), np.zeros(labels.shape[1], np.int64)
        inside = _tally(labels, m, top, left, bottom, right, rows, columns, 1)
        while inside > 0:
            reduced[m, 0], reduced[m, 1], reduced[m, 2], reduced[m, 3] = top, left, bottom, right
            height, width = bottom - top, right - left
            if inside >= compactness * height * width:
                break
            # Each side's share of the region, times height x width, to compare whole numbers.
            upper, lower = rows[top] * height, rows[bottom - 1] * height
            first, last = columns[left] * width, columns[right - 1] * width
            least = min(upper, lower, first, last)
            if upper == least:
                inside -= _tally(labels, m, top, left, top + 1, right, rows, columns, -1)
                top += 1
            if lower == least and top < bottom:
                inside -= _tally(labels, m, bottom - 1, left, bottom, right, rows, columns, -1)
                bottom -= 1
            if first == least:
                inside -= _tally(labels, m, top, left, bottom, left + 1, rows, columns, -1)
                left += 1
            if last == least and left < right:
                inside -= _tally(labels, m, top, right - 1, bottom, right, rows, columns, -1)
                right -= 1
    return reduced


@core.kernel
def _tally(
    labels: np.ndarray,
    region: int,
    top: int,
    left: int,
    bottom: int,
    right: int,
    rows: np.ndarray,
    columns: np.ndarray,
    sign: int,
) -> int:
    """Add a rectangle's pixels of the region to the row and column counts, or take them off."""
    total, counts = 0, columns[left:right]
    for y in range(top, bottom):
        line, found = labels[y, left:right], 0
        for x in range(len(line)):
            found += line[x] == region
            counts[x] += sign * (line[x] == region)
        rows[y] += sign * found
        total += found
    return total


@core.kernel
def _count(
    regions: np.ndarray, rows: np.ndarray, lefts: np.ndarray, rights: np.ndarray, boxes: np.ndarray
) -> np.ndarray:
    counts = np.zeros((len(boxes), len(boxes), 8))
    cuts = np.empty(6, np.int64)  # along a row, five directions lie between these columns
    cuts[0], cuts[5] = 0, 1 << 40
    for m in range(len(boxes)):
        top, left, bottom, right = boxes[m, 0], boxes[m, 1], boxes[m, 2] - 1, boxes[m, 3] - 1
        row, rise = -1, 0.0
        for run in range(len(regions)):
            if rows[run] != row:
                row = rows[run]
                if top <= row <= bottom:  # inside the box, offsets are from its centre
                    rise, start, end = (
                        (top + bottom) / 2 - row,
                        (left + right) / 2,
                        (left + right) / 2,
                    )
                else:  # outside, from its nearest point
                    rise, start, end = float(top - row if row < top else bottom - row), left, right
                near, far = abs(rise) * FLARE, abs(rise) / FLARE
                cuts[1], cuts[2] = math.ceil(start - far), math.ceil(start - near)
                cuts[3], cuts[4] = math.floor(end + near) + 1, math.floor(end + far) + 1
                for cut in range(1, 5 if top <= row <= bottom else 1):
                    cuts[cut] = min(max(cuts[cut], left), right + 1)
            for piece in range(5):
                pixels = min(rights[run], cuts[piece + 1]) - max(lefts[run], cuts[piece])
                if pixels > 0 and piece == 2 and rise == 0:  # the very centre has no direction
                    for direction in range(8):
                        counts[regions[run], m, direction] += pixels / 8
                elif pixels > 0:
                    counts[regions[run], m, _ABOVE[piece] if rise > 0 else _BELOW[piece]] += pixels
    return counts
