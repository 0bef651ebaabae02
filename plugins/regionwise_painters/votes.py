"""What the like-coloured places around a pixel say of its candidate classes."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

import core
from regionwise_painters.draft import Draft
from regionwise_painters.logits import scaled

_REACH = 2  # lattice points on each side of a pixel
_ROWS, _COLUMNS = np.divmod(np.arange((2 * _REACH) ** 2), 2 * _REACH)


class Lattice(NamedTuple):
    """Places at one spacing. Both arrays repeat their edges for `_REACH` more."""

    colours: np.ndarray  # (h, w, 3)
    probabilities: np.ndarray  # (h, w, C)


def lattices(draft: Draft, spacings: Sequence[float]) -> list[Lattice]:
    """A lattice for each spacing in pixels, from the finest."""
    found, planes = [], probabilities_at(draft, spacings[0])
    for spacing in spacings:
        shape = _shape(draft, spacing)
        planes = np.array([scaled(plane, shape) for plane in planes])
        colours = cv2.resize(draft.colours, shape[::-1]).astype(np.float32)
        found.append(Lattice(_padded(colours), _padded(planes.transpose(1, 2, 0))))
    return found


def probabilities_at(draft: Draft, spacing: float) -> np.ndarray:
    """(C, h, w), at places this many pixels apart."""
    planes = np.array([scaled(plane, _shape(draft, spacing)) for plane in draft.scores.logits])
    planes -= planes.max(axis=0)
    np.exp(np.maximum(planes, -20, out=planes), out=planes)
    planes /= planes.sum(axis=0)
    return planes


def _shape(draft: Draft, spacing: float) -> tuple[int, ...]:
    return tuple(max(1, round(side / max(spacing, 1))) for side in draft.shape)


def _padded(places: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(np.pad(places, [(_REACH, _REACH)] * 2 + [(0, 0)], "edge"))


@core.fast_kernel
def vote(
    lattice: Lattice,
    colours: np.ndarray,
    pixels: np.ndarray,
    channels: np.ndarray,
    tolerance: float,
    votes: np.ndarray,
) -> None:
    """Fill (P, 6) votes: three candidates' mean probabilities by likeness, and by distance alone.

    This is a joint bilateral filter (Kopf et al., 2007) over the 4 x 4 nearest places.
    `tolerance` is the difference in colour at which a place counts a quarter.
    """
    height, width = colours.shape[:2]
    down = np.float32((lattice.colours.shape[0] - 2 * _REACH) / height)
    across = np.float32((lattice.colours.shape[1] - 2 * _REACH) / width)
    half, reach, sharpness = np.float32(0.5), np.float32(_REACH), np.float32(1 / tolerance**2)
    # The places around the last pixel, side by side for SIMD. The next one often has the same.
    looks, shares = np.empty((3, len(_ROWS)), np.float32), np.empty((3, len(_ROWS)), np.float32)
    held_looks, held_shares = (-1, -1), (np.int64(-1), np.int64(-1), np.int64(-1))
    rows, columns = _ROWS.astype(np.float32), _COLUMNS.astype(np.float32)
    for p in range(len(pixels)):
        y, x = divmod(np.uint32(pixels[p]), np.uint32(width))
        row = (np.float32(y) + half) * down - half + reach
        column = (np.float32(x) + half) * across - half + reach
        top, left = corner = int(row) - 1, int(column) - 1
        classes = np.int64(channels[p, 0]), np.int64(channels[p, 1]), np.int64(channels[p, 2])
        if corner != held_looks or classes != held_shares:
            for at in range(len(_ROWS)):
                i, j = np.uint64(top + _ROWS[at]), np.uint64(left + _COLUMNS[at])
                for band in range(3):
                    looks[band, at] = lattice.colours[i, j, band]
                    shares[band, at] = lattice.probabilities[i, j, np.uint64(classes[band])]
            held_looks, held_shares = corner, classes
        luma, red, blue = colours[y, x, 0], colours[y, x, 1], colours[y, x, 2]
        row, column = row - np.float32(top), column - np.float32(left)
        total = first = second = third = near_first = near_second = near_third = np.float32(0)
        for at in range(looks.shape[1]):
            near = (reach - abs(rows[at] - row)) * (reach - abs(columns[at] - column))
            chroma = (looks[1, at] - np.float32(red)) ** 2 + (looks[2, at] - np.float32(blue)) ** 2
            distance = (looks[0, at] - np.float32(luma)) ** 2 + np.float32(4) * chroma
            weight = near / (np.float32(1) + sharpness * distance) ** 2
            total += weight
            first, near_first = first + weight * shares[0, at], near_first + near * shares[0, at]
            second, near_second = (
                second + weight * shares[1, at],
                near_second + near * shares[1, at],
            )
            third, near_third = third + weight * shares[2, at], near_third + near * shares[2, at]
        votes[p, 0], votes[p, 1], votes[p, 2] = first / total, second / total, third / total
        votes[p, 3], votes[p, 4], votes[p, 5] = near_first / 16, near_second / 16, near_third / 16
