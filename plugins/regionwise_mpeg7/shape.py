"""Region Shape: magnitudes of the angular radial transform of a region's mask."""

import numpy as np

import core
from regionwise_mpeg7.tables import SHAPE_THRESHOLDS

_RADIUS = 50
_GRID = 2 * _RADIUS + 2  # one more than the table, for a pixel exactly on its far edge


def _basis() -> np.ndarray:
    """Tabulate the (grid points, 35) complex basis, which the reference software interpolates."""
    v, u = np.mgrid[:_GRID, :_GRID].reshape(2, -1, 1) - _RADIUS
    angular, radial = np.divmod(np.arange(1, 36), 3)
    rho = np.hypot(u, v) / _RADIUS
    return (rho < 1) * np.cos(np.pi * radial * rho) * np.exp(-1j * angular * np.arctan2(v, u))


_BASIS = _basis().view(float)


def measure(regions: core.Regions) -> np.ndarray:
    """Return each region's (N, 35) transform magnitudes, divided by its area."""
    weights = _spread(*regions.spans(), regions.centroids).reshape(len(regions), -1)
    return np.abs((weights @ _BASIS).view(complex)) / regions.areas[:, None]


def quantise(magnitudes: np.ndarray) -> np.ndarray:
    return SHAPE_THRESHOLDS.searchsorted(magnitudes)


@core.kernel
def _spread(
    regions: np.ndarray,
    rows: np.ndarray,
    lefts: np.ndarray,
    rights: np.ndarray,
    centroids: np.ndarray,
) -> np.ndarray:
    """Scale each region to the unit disc, and spread its pixels bilinearly over the basis grid."""
    radii = np.zeros(len(centroids))
    for run, n in enumerate(regions):
        across = max(abs(lefts[run] - centroids[n, 1]), abs(rights[run] - 1 - centroids[n, 1]))
        radii[n] = max(radii[n], np.sqrt(across**2 + (rows[run] - centroids[n, 0]) ** 2))
    weights = np.zeros((len(centroids), _GRID, _GRID))
    for run, n in enumerate(regions):
        if radii[n] == 0:
            continue
        scale = _RADIUS / radii[n]
        v = max(_RADIUS + scale * (rows[run] - centroids[n, 0]), 0.0)
        upper, lower, down = weights[n, int(v)], weights[n, int(v) + 1], v - int(v)
        for x in range(lefts[run], rights[run]):
            u = max(_RADIUS + scale * (x - centroids[n, 1]), 0.0)
            i, across = int(u), u - int(u)
            upper[i] += (1 - down) * (1 - across)
            upper[i + 1] += (1 - down) * across
            lower[i] += down * (1 - across)
            lower[i + 1] += down * across
    return weights
