"""KMCC's compiled loops. A row of `sums` holds a region's 21 features, row, column and area."""

import numpy as np

import core
from regionwise_kmcc.appearance import COLOURS

FEATURES = 21
ROW, COLUMN, AREA = FEATURES, FEATURES + 1, FEATURES + 2
_CHUNK = 256  # pixels compared with all centres at a time, few enough to stay in the L1 cache


@core.fast_kernel
def assign(
    stack: np.ndarray, centres: np.ndarray, reach: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Give each pixel the centre that is nearest in colour + texture + `reach` x position.

    Returns each pixel's distance.
    """
    width, size = stack.shape[2], labels.size
    values, flat = stack.reshape(FEATURES, size), labels.reshape(size)
    nearest = np.full(size, 1e30, np.float32)
    local = np.zeros((FEATURES + 2, _CHUNK), np.float32)
    colour, texture = np.empty(_CHUNK, np.float32), np.empty(_CHUNK, np.float32)
    for first in range(0, size, _CHUNK):
        count = min(_CHUNK, size - first)
        best, chosen = nearest[first : first + count], flat[first : first + count]
        for f in range(FEATURES):
            plane = values[f, first : first + count]
            for i in range(count):
                local[f, i] = plane[i]
        row, column = divmod(first, width)
        for i in range(count):
            local[ROW, i], local[COLUMN, i] = row, column
            row, column = (row, column + 1) if column + 1 < width else (row + 1, 0)
        for k in range(len(centres)):
            _squares(local, centres[k], 0, colour, True)
            for f in range(COLOURS, FEATURES, 3):
                _squares(local, centres[k], f, texture, f == COLOURS)
            y, x, pull = centres[k, ROW], centres[k, COLUMN], reach[k]
            for i in range(count):
                dy, dx = local[ROW, i] - y, local[COLUMN, i] - x
                d = np.sqrt(colour[i]) + np.sqrt(texture[i]) + pull * np.sqrt(dy * dy + dx * dx)
                chosen[i] = np.int32(k) if d < best[i] else chosen[i]
                best[i] = min(d, best[i])
    return nearest


@core.fast_kernel
def _squares(local: np.ndarray, centre: np.ndarray, f: int, total: np.ndarray, reset: bool) -> None:
    """Add the squared distance in planes f to f + 2."""
    a, b, c = local[f], local[f + 1], local[f + 2]
    at_a, at_b, at_c = centre[f], centre[f + 1], centre[f + 2]
    for i in range(_CHUNK):
        square = (a[i] - at_a) ** 2 + (b[i] - at_b) ** 2 + (c[i] - at_c) ** 2
        total[i] = square if reset else square + total[i]


@core.fast_kernel
def region_sums(pixels: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Sum (H, W, 21) features, positions and area by region, skipping pixels labelled -1."""
    sums = np.zeros((count, AREA + 1))
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            if labels[y, x] >= 0:
                k = np.uint32(labels[y, x])
                for f in range(FEATURES):
                    sums[k, f] += pixels[y, x, f]
                sums[k, ROW] += y
                sums[k, COLUMN] += x
                sums[k, AREA] += 1
    return sums


@core.kernel
def merge_similar(labels: np.ndarray, sums: np.ndarray, limit: float) -> np.ndarray:
    """Merge touching regions within `limit` of each other, closest first; returns the new sums."""
    count, (height, width) = len(sums), labels.shape
    touch = np.zeros((count + 1, count + 1), np.bool_)  # -1 picks the spare last row
    for y in range(height):
        for x in range(width):
            for other in (labels[y, max(x - 1, 0)], labels[max(y - 1, 0), x]):
                if other != labels[y, x]:
                    touch[labels[y, x], other] = touch[other, labels[y, x]] = True
    into = np.arange(count + 1)
    while True:
        closest, keep, drop = limit, -1, -1
        for a in range(count):
            for b in range(a + 1, count):
                distance = _distance(sums[a], sums[b]) if touch[a, b] else np.inf
                if distance <= closest:
                    closest, keep, drop = distance, a, b
        if keep < 0:
            break
        for f in range(AREA + 1):
            sums[keep, f] += sums[drop, f]
            sums[drop, f] = 0
        for other in range(count):
            touch[keep, other] = touch[other, keep] = touch[keep, other] or touch[drop, other]
            touch[drop, other] = touch[other, drop] = False
            into[other] = keep if into[other] == drop else into[other]
    into[count] = -1
    for y in range(height):
        for x in range(width):
            labels[y, x] = into[labels[y, x]]
    return sums


@core.kernel
def _distance(a: np.ndarray, b: np.ndarray) -> float:
    colour = texture = 0.0
    for f in range(FEATURES):
        square = (a[f] / a[AREA] - b[f] / b[AREA]) ** 2
        colour, texture = (colour + square, texture) if f < COLOURS else (colour, texture + square)
    return np.sqrt(colour) + np.sqrt(texture)
