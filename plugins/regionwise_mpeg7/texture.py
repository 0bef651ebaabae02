"""Homogeneous Texture: Gabor energies of the largest square in a region, tiled to 128 x 128."""

import numpy as np

import core
from regionwise_mpeg7.tables import TEXTURE_HIGHS, TEXTURE_LOWS

_SIDE, _PADDED = 128, 384
_RADII, _ANGLES = np.arange(1.0, 64), np.arange(180.0)
_SAMPLES = 180 * 64
_COLUMNS = 191  # of the spectrum, as far as the polar samples reach

_RADIAL = 2 ** (-2 * ((_RADII[:, None] - [1.5, 4.5, 10.5, 22.5, 46.5]) / [1, 2, 4, 8, 16]) ** 2)
_RADIAL *= _RADII[:, None] ** 2 / 16
_ANGULAR = 2 ** (-2 * (((_ANGLES[:, None] + 90 - 30 * np.arange(6)) % 180 - 89.5) / 15) ** 2)
_KY, _KX = (3 * _RADII * wave(np.radians(_ANGLES))[:, None] for wave in (np.cos, np.sin))
_CENTRED = np.arange(_SIDE) - _SIDE // 2  # pixel (64, 64) is the transform's origin


def measure(pixels: np.ndarray, label_map: np.ndarray, count: int) -> np.ndarray:
    """(N, 62) mean, standard deviation, 30 energies and 30 deviations."""
    values = np.empty((count, 62))
    rows, columns = np.zeros((_SIDE, _PADDED)), np.zeros((_COLUMNS, _PADDED), complex)
    spectrum = np.empty_like(columns)
    for n, (top, left, side) in enumerate(_largest_squares(label_map, count)):
        tiling = np.arange(_SIDE) % side
        square = pixels[top : top + min(side, _SIDE), left : left + min(side, _SIDE)]
        grey = (square @ np.array([299, 587, 114]) + 500) // 1000
        patch = grey[tiling][:, tiling].astype(float)
        rows[: len(grey), _CENTRED] = patch[: len(grey)]  # the other rows repeat these
        columns[:, _CENTRED] = np.fft.rfft(rows[: len(grey)])[tiling, :_COLUMNS].T
        power = _polar_power(np.fft.fft(columns, out=spectrum), _KY, _KX)
        mean = _RADIAL.T @ power.T @ _ANGULAR / _SAMPLES
        mean_square = (_RADIAL**2).T @ (power**2).T @ _ANGULAR**2 / _SAMPLES
        values[n, :2] = patch.mean(), patch.std()
        values[n, 2:] = np.log1p([mean, np.sqrt(np.maximum(mean_square - mean**2, 0))]).ravel()
    return values


def quantise(values: np.ndarray) -> np.ndarray:
    return np.floor(255 * (values - TEXTURE_LOWS) / (TEXTURE_HIGHS - TEXTURE_LOWS)).clip(0, 255)


@core.kernel
def _largest_squares(labels: np.ndarray, count: int) -> np.ndarray:
    """(N, 3) top, left and side of the first of each region's largest odd squares."""
    squares = np.zeros((count, 3), np.int64)
    sides = np.zeros(labels.shape[1], np.int64)  # of the largest square that ends at each pixel
    for y in range(labels.shape[0]):
        diagonal = side = 0
        for x in range(labels.shape[1]):
            n = labels[y, x]
            grows = (
                x
                and y
                and labels[y, x - 1] == n
                and labels[y - 1, x] == n
                and labels[y - 1, x - 1] == n
            )
            side = min(side, sides[x], diagonal) + 1 if grows else 1
            diagonal, sides[x] = sides[x], side
            odd = (side - 1) | 1
            if n >= 0 and odd > squares[n, 2]:
                squares[n, 0], squares[n, 1], squares[n, 2] = y - odd + 1, x - odd + 1, odd
    return squares


@core.kernel
def _polar_power(spectrum: np.ndarray, ky: np.ndarray, kx: np.ndarray) -> np.ndarray:
    """From a spectrum indexed [kx, ky]. Negative indices wrap, as frequencies do."""
    power = np.empty(ky.shape)
    for angle in range(ky.shape[0]):
        for radius in range(ky.shape[1]):
            y, x = int(np.floor(ky[angle, radius])), int(kx[angle, radius])
            down, across = ky[angle, radius] - y, kx[angle, radius] - x
            near = spectrum[x, y] * (1 - down) + spectrum[x, y + 1] * down
            far = spectrum[x + 1, y] * (1 - down) + spectrum[x + 1, y + 1] * down
            value = near * (1 - across) + far * across
            power[angle, radius] = value.real**2 + value.imag**2
    return power
