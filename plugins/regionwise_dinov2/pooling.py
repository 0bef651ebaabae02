"""From a grid of tokens to each region's features: its tokens, then its mean Lab colour."""

import attrs
import cv2
import numpy as np

import core

_INT8_STEP = 1 / 8
_LAB_CENTRE, _LAB_UNIT = 128, 16
_SUBDIVISION = 4  # steps along a token's side in which positions are told apart


def spanning(regions: core.Regions, grid_shape: tuple[int, ...]) -> np.ndarray:
    """(N,) whether each region is larger than two tokens."""
    return regions.areas * np.prod(grid_shape) > 2 * np.prod(regions.shape)


def matrix(grid: np.ndarray, pixels: np.ndarray, regions: core.Regions) -> np.ndarray:
    return np.hstack([_pooled(grid, regions), _colours(pixels, regions)])


def token_table(
    grid: np.ndarray, pixels: np.ndarray, regions: core.Regions, precision: str
) -> core.TokenFeatures:
    # Saved models were trained on positions that are rounded like this.
    positions = (np.floor((_positions(grid, regions) - 0.5) * _SUBDIVISION) + 0.5) / _SUBDIVISION
    colours = _colours(pixels, regions).astype(np.float16)
    table = core.TokenFeatures.sample(grid, positions + 0.5, colours)
    tokens, large = table.tokens, np.flatnonzero(spanning(regions, grid.shape[:2]))
    if len(large):  # each gets a token of its own: the mean of those that it covers
        table.index[large] = len(tokens) + np.arange(len(large))[:, None]
        tokens = np.vstack([tokens, _pooled(grid, regions)[large]])
    if precision == "int8":
        integers = np.rint(tokens / _INT8_STEP).clip(-127, 127).astype(np.int8)
        return attrs.evolve(table, tokens=integers, scale=_INT8_STEP)
    return attrs.evolve(table, tokens=tokens.astype(np.float16))


def _positions(grid: np.ndarray, regions: core.Regions) -> np.ndarray:
    """(N, 2) the centroids, in tokens from the corner."""
    return (regions.centroids + 0.5) * np.array(grid.shape[:2]) / regions.shape


def _colours(pixels: np.ndarray, regions: core.Regions) -> np.ndarray:
    means = _mean_colours(pixels, *regions.spans(), regions.areas).astype(np.uint8)
    lab = cv2.cvtColor(means[None], cv2.COLOR_RGB2Lab)[0].astype(np.float32)
    return (lab - _LAB_CENTRE) / _LAB_UNIT


def _pooled(grid: np.ndarray, regions: core.Regions) -> np.ndarray:
    """The mean token under each region. Its centroid is one more sample, so none goes without."""
    from scipy.sparse import csr_array

    (rows, columns, width), count = grid.shape, len(regions)
    down, across = (np.arange(_SUBDIVISION * size) for size in (rows, columns))
    region = np.r_[core.resized(regions.label_map, (len(down), len(across))).ravel(), :count]
    sampled = down[:, None] // _SUBDIVISION * columns + across // _SUBDIVISION
    token = np.r_[sampled.ravel(), _positions(grid, regions).astype(int) @ (columns, 1)]
    region, token = region[region >= 0], token[region >= 0]
    shares = csr_array((np.ones(len(token), np.float32), (region, token)), (count, rows * columns))
    return shares @ grid.reshape(-1, width) / shares.sum(axis=1)[:, None]


@core.kernel
def _mean_colours(
    pixels: np.ndarray,
    regions: np.ndarray,
    rows: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    areas: np.ndarray,
) -> np.ndarray:
    means = np.full((len(areas), 3), 0.5)  # so that truncation rounds
    for run, n in enumerate(regions):
        for channel in range(3):
            total = 0
            for x in range(lefts[run], rights[run]):
                total += int(pixels[rows[run], x, channel])
            means[n, channel] += total / areas[n]
    return means
