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
_RADIAL_POWERS, _ANGULAR_POWERS = np.stack([_RADIAL, _RADIAL**2]), np.stack([_ANGULAR, _ANGULAR**2])


def measure(pixels: np.ndarray, label_map: np.ndarray, count: int) -> np.ndarray:
    """Return (N, 62): mean, standard deviation, 30 energies and 30 deviations."""
    greys, moments = np.empty((count, 2)), np.empty((count, 2, 5, 6))
    rows, columns = np.zeros((_SIDE, _PADDED)), np.zeros((_COLUMNS, _PADDED), complex)
    spectrum = np.empty_like(columns)
    for n, (top, left, side) in enumerate(_largest_squares(label_map, count).tolist()):
        greys[n] = _tile(pixels, top, left, side, rows)
        _repeat(np.fft.rfft(rows[:side]), columns)  # the other rows repeat these
        np.fft.fft(columns, out=spectrum)
        _channels(spectrum, _KY, _KX, _RADIAL_POWERS, _ANGULAR_POWERS, moments[n])
    mean, mean_square = moments.reshape(count, 2, 30).transpose(1, 0, 2) / _SAMPLES
    deviation = np.sqrt(np.maximum(mean_square - mean**2, 0))
    return np.hstack([greys, np.log1p(mean), np.log1p(deviation)])


def quantise(values: np.ndarray) -> np.ndarray:
    return np.floor(255 * (values - TEXTURE_LOWS) / (TEXTURE_HIGHS - TEXTURE_LOWS)).clip(0, 255)


@core.kernel
def _largest_squares(labels: np.ndarray, count: int) -> np.ndarray:
    """Return (N, 3) top, left and side of each region's largest odd square; the first wins ties."""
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
def _tile(
    pixels: np.ndarray, top: int, left: int, side: int, rows: np.ndarray
) -> tuple[float, float]:
    """Write the grey patch with its column 64 at index 0, and return its mean and deviation."""
    total = squares = np.int64(0)
    for y in range(min(side, _SIDE)):
        repeats = (_SIDE - 1 - y) // side + 1
        for x in range(_SIDE):
            pixel = pixels[top + y, left + x % side]
            red, green, blue = np.int64(pixel[0]), np.int64(pixel[1]), np.int64(pixel[2])
            grey = (299 * red + 587 * green + 114 * blue + 500) // 1000
            rows[y, x - _SIDE // 2] = grey
            total, squares = total + repeats * grey, squares + repeats * grey * grey
    return total / _SIDE**2, np.sqrt(_SIDE**2 * squares - total**2) / _SIDE**2


@core.kernel
def _repeat(rows: np.ndarray, columns: np.ndarray) -> None:
    """Tile the rows' transforms down the patch, transposed, with its row 64 at index 0."""
    for y in range(_SIDE):
        row = rows[y % len(rows)]
        for kx in range(_COLUMNS):
            columns[kx, y - _SIDE // 2] = row[kx]


@core.kernel
def _channels(
    spectrum: np.ndarray,
    ky: np.ndarray,
    kx: np.ndarray,
    radial: np.ndarray,
    angular: np.ndarray,
    moments: np.ndarray,
) -> None:
    """Sum each channel's power and squared power over polar samples of a [kx, ky] spectrum."""
    moments[:] = 0
    along = np.empty((2, 5))
    for angle in range(ky.shape[0]):
        along[:] = 0
        for radius in range(ky.shape[1]):
            y, x = int(np.floor(ky[angle, radius])), int(kx[angle, radius])  # a negative y wraps
            down, across = ky[angle, radius] - y, kx[angle, radius] - x
            near = spectrum[x, y] * (1 - down) + spectrum[x, y + 1] * down
            far = spectrum[x + 1, y] * (1 - down) + spectrum[x + 1, y + 1] * down
            value = near * (1 - across) + far * across
            power = value.real**2 + value.imag**2
            for n in range(5):
                along[0, n] += power * radial[0, radius, n]
                along[1, n] += power * power * radial[1, radius, n]
        for order, n, m in np.ndindex(2, 5, 6):
            moments[order, n, m] += along[order, n] * angular[order, angle, m]
