"""A sparse graph: touching regions, and those found by probing in eight directions."""

import itertools

import numpy as np

import core

_FLARE = np.tan(np.pi / 8)  # each direction is a 45-degree cone
_COMPASS = (7, 0, 1, 6, -1, 2, 5, 4, 3)  # positions in core.DIRECTIONS, in reading order


@core.remembered  # all photos on one grid share a result
def relate(regions: core.Regions, reaches: tuple[float, ...]) -> core.Relations:
    """An edge has one direction: that of its first region's centroid from the second's."""
    count, last = len(regions), np.array(regions.shape) - 1
    centres = np.round(regions.centroids - last / 2, 6)  # a mirror only negates these offsets
    width, label_map = np.sqrt(regions.areas.mean()), regions.label_map
    codes = [regions.borders[0] @ np.array([count, 1])]
    for reach in reaches:
        offsets = reach * width * np.array([[-1], [0], [1]])
        rows, columns = (_pixels(centres[:, axis] + offsets, last[axis]) for axis in (0, 1))
        for row, column in set(itertools.product(range(3), repeat=2)) - {(1, 1)}:
            inside = np.flatnonzero((rows[row] >= 0) & (columns[column] >= 0))
            found = label_map[rows[row][inside], columns[column][inside]]
            codes.append((inside * count + found)[(found >= 0) & (found != inside)])
    pairs, degrees = _edges(np.sort(np.concatenate(codes)), centres)
    return core.Relations(pairs, degrees).measured(regions)


def _pixels(offsets: np.ndarray, last: int) -> np.ndarray:
    """The pixel at each offset from the centre, rounded alike on both sides; -1 for none."""
    odd = last % 2 / 2
    pixels = last / 2 + np.sign(offsets) * (np.floor(np.abs(offsets) + 0.5 - odd) + odd)
    return np.where((pixels <= last) & (pixels == np.floor(pixels)), pixels, -1).astype(int)


@core.kernel
def _edges(codes: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs and degrees of sorted codes, n * N + m, without their repeats."""
    pairs, degrees = np.empty((len(codes), 2), np.int32), np.zeros((len(codes), 8), np.float32)
    size = n = 0
    for at, code in enumerate(codes):
        if at and code == codes[at - 1]:
            continue
        while code >= (n + 1) * len(centres):
            n += 1
        m = code - n * len(centres)
        down, right = centres[n, 0] - centres[m, 0], centres[n, 1] - centres[m, 1]
        row = 1 + int(down > _FLARE * abs(right)) - int(-down > _FLARE * abs(right))
        column = 1 + int(right > _FLARE * abs(down)) - int(-right > _FLARE * abs(down))
        if row == column == 1:
            degrees[size] = 1 / 8
        else:
            degrees[size, _COMPASS[3 * row + column]] = 1
        pairs[size, 0], pairs[size, 1] = n, m
        size += 1
    return pairs[:size], degrees[:size]
