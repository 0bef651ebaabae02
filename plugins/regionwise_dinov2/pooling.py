"""From a grid of tokens to each region's features: its tokens, then its mean Lab colour."""

import cv2
import numpy as np

import core

_INT8_STEP = 1 / 8
_LAB_CENTRE, _LAB_UNIT = 128, 16
_SUBDIVISION = 4  # samples along a token's side when it is shared out among large regions


def region_features(
    grid: np.ndarray, pixels: np.ndarray, regions: core.Regions, precision: str
) -> core.Features:
    size = np.array(grid.shape[:2])
    means = _mean_colours(pixels, *regions.spans(), regions.areas).astype(np.uint8)
    colours = (
        cv2.cvtColor(means[None], cv2.COLOR_RGB2Lab)[0].astype(np.float32) - _LAB_CENTRE
    ) / _LAB_UNIT
    positions = (regions.centroids + 0.5) * size / regions.shape
    if regions.areas.max() * size.prod() > 2 * pixels[..., 0].size:  # a region spans several tokens
        return np.hstack([_pooled(grid, regions, positions), colours])
    if precision == "int8":
        integers = np.rint(grid / _INT8_STEP).clip(-127, 127).astype(np.int8)
        return core.TokenFeatures.sample(
            integers, positions, colours.astype(np.float16), _INT8_STEP
        )
    return core.TokenFeatures.sample(grid.astype(np.float16), positions, colours.astype(np.float16))


def _pooled(grid: np.ndarray, regions: core.Regions, positions: np.ndarray) -> np.ndarray:
    """The mean token under each region. Its centroid is one more sample, so none goes without."""
    from scipy.sparse import csr_array

    (rows, columns, width), count = grid.shape, len(regions)
    down, across = (np.arange(_SUBDIVISION * n) for n in (rows, columns))
    ys, xs = (
        (2 * at + 1) * full // (2 * len(at)) for at, full in zip((down, across), regions.shape)
    )
    region = np.r_[regions.label_map[np.ix_(ys, xs)].ravel(), :count]
    sampled = down[:, None] // _SUBDIVISION * columns + across // _SUBDIVISION
    token = np.r_[sampled.ravel(), positions.astype(int) @ (columns, 1)][region >= 0]
    shares = csr_array(
        (np.ones(len(token), np.float32), (region[region >= 0], token)), (count, rows * columns)
    )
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
                total += pixels[rows[run], x, channel]
            means[n, channel] += total / areas[n]
    return means
