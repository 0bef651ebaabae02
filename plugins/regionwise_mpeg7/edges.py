"""Edge Histogram: five types of edge in each of 4 x 4 cells of a region's bounding box."""

import numpy as np

import core
from regionwise_mpeg7.tables import EDGE_LEVELS

_SMALLEST_SIDE = 70
_BLOCKS = 1100
_THRESHOLD = 11
_MIDPOINTS = np.tile((EDGE_LEVELS[:, :-1] + EDGE_LEVELS[:, 1:]) / 2, (16, 1))


@core.kernel
def measure(pixels: np.ndarray, labels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Return (N, 80): for each of 16 cells, the share of its blocks with each type of edge."""
    shares = np.zeros((len(boxes), 16, 5))
    for n in range(len(boxes)):
        top, left, bottom, right = boxes[n]
        grey = np.zeros((bottom - top, right - left), np.uint8)
        for y in range(top, bottom):
            line, mask, into = pixels[y, left:right], labels[y, left:right], grey[y - top]
            for x in range(len(into)):
                if mask[x] == n:
                    into[x] = (np.int32(line[x, 0]) + line[x, 1] + line[x, 2]) // 3
        _histogram(_enlarged(grey) if min(grey.shape) < _SMALLEST_SIDE else grey, shares[n])
    return shares.reshape(len(boxes), 80)


def quantise(shares: np.ndarray) -> np.ndarray:
    return (shares[:, :, None] > _MIDPOINTS).sum(axis=2)


@core.kernel
def _enlarged(grey: np.ndarray) -> np.ndarray:
    """Enlarge bilinearly, with the reference software's handling of borders.

    The pixel after the end of a row is the start of the next, and below the last row is black.
    """
    height, width = grey.shape
    scale = _SMALLEST_SIDE / min(height, width)
    flat = np.zeros((height + 3) * width + 2)
    for at, value in enumerate(grey.ravel()):
        flat[at] = value
    large = np.empty((int(height * scale + 0.5), int(width * scale + 0.5)), np.uint8)
    for y in range(large.shape[0]):
        row, down = int(y / scale), y / scale - int(y / scale)
        for x in range(large.shape[1]):
            at, across = row * width + int(x / scale), x / scale - int(x / scale)
            upper = flat[at] + across * (flat[at + 1] - flat[at])
            lower = flat[at + width] + across * (flat[at + width + 1] - flat[at + width])
            large[y, x] = int(upper + down * (lower - upper) + 0.5)
    return large


@core.kernel
def _histogram(grey: np.ndarray, shares: np.ndarray) -> None:
    height, width = grey.shape
    half = max(1, int(np.sqrt(height * width // _BLOCKS) / 2))
    blocks = np.zeros(16)
    for y in range(0, height - 2 * half + 1, 2 * half):
        for x in range(0, width - 2 * half + 1, 2 * half):
            a, b = _mean(grey, y, x, half), _mean(grey, y, x + half, half)
            c, d = _mean(grey, y + half, x, half), _mean(grey, y + half, x + half, half)
            strengths = (
                abs((a + c) - (b + d)),  # vertical
                abs((a + b) - (c + d)),  # horizontal
                np.sqrt(2) * abs(a - d),
                np.sqrt(2) * abs(b - c),
                2 * abs(a - b - c + d),  # no direction
            )
            cell, kind = 4 * (4 * y // height) + 4 * x // width, 0
            for other in range(1, 5):
                kind = other if strengths[other] > strengths[kind] else kind
            blocks[cell] += 1
            shares[cell, kind] += strengths[kind] >= _THRESHOLD
    for cell in range(16):
        for kind in range(5):
            shares[cell, kind] /= max(blocks[cell], 1)  # a thin box can leave a cell empty


@core.kernel
def _mean(grey: np.ndarray, top: int, left: int, side: int) -> float:
    total = np.int64(0)
    for y in range(top, top + side):
        for x in range(left, left + side):
            total += np.int64(grey[y, x])
    return float(total / (side * side))
