"""From a photo's stored values to 8-bit RGB."""

from collections.abc import Sequence

import attrs
import numpy as np

from core.errors import DataError

_CUT = 0.1  # percent of the values that are clipped at each end
_SAMPLE = 1024  # pixels that stand for a photo
_NARROWEST, _MOST_CLIPPED = 16, 0.5  # of 255 steps, and of the values, before a photo is far off


@attrs.frozen
class Levels:
    """Which bands are shown as red, green and blue, and the values that become 0 and 255.

    An 8-bit photo keeps its values. Without `low` and `high`, a deeper one gets the usual range of
    its type: 0 to 65,535, or 0 to 1.
    """

    bands: tuple[int, ...] = attrs.field(default=(), converter=tuple[int, ...])  # from 1
    low: tuple[float, ...] = ()  # for red, green and blue
    high: tuple[float, ...] = ()

    def __str__(self) -> str:
        ranges = dict.fromkeys(f"{low:.6g} to {high:.6g}" for low, high in zip(self.low, self.high))
        return ", ".join(ranges) or "the usual range of its type"

    def pick(self, values: np.ndarray) -> np.ndarray:
        """(H, W, 3) from (H, W, bands). One band is grey, and two leave blue dark."""
        count = values.shape[2]
        if self.bands and not (
            len(self.bands) <= 3 and set(self.bands) <= set(range(1, count + 1))
        ):
            raise DataError(
                f"bands={list(self.bands)} must be up to three of its bands, 1 to {count}."
            )
        if count > 4 >= len(values) and not self.bands:
            raise DataError(f"its shape is {values.shape}, but bands go last: (H, W, 3).")
        if count > 3 and not self.bands:
            raise DataError(
                f"it has {count} bands. Pick up to three, as red, green and blue and counting from "
                "1, with 'dataset.bands=[3,2,1]', or in Python with fit(..., bands=)."
            )
        values = values[..., np.subtract(self.bands, 1)] if self.bands else values
        if values.shape[2] == 2:
            return np.dstack([values, np.zeros_like(values[..., 0])])
        return values.repeat(3, axis=2) if values.shape[2] == 1 else values

    def apply(self, values: np.ndarray) -> np.ndarray:
        """uint8 from (..., 3) picked values. NaN becomes 0."""
        if values.dtype == np.uint8:
            return values
        pixels, (low, high) = np.empty(values.shape, np.uint8), self._range(values)
        for band in range(3):  # one at a time, since floats take much memory
            scaled = (values[..., band] - np.float32(low[band])).astype(np.float32, copy=False)
            with np.errstate(over="ignore", invalid="ignore"):
                scaled *= 255 / (high[band] - low[band])
            pixels[..., band] = np.rint(np.nan_to_num(scaled, copy=False).clip(0, 255))
        return pixels

    def learned(self, samples: Sequence[np.ndarray]) -> "Levels":
        """These bands, with the range of the photos whose `sample_of` these are."""
        low, high = zip(*map(_robust_range, np.concatenate(samples, dtype=np.float64).T))
        return attrs.evolve(self, low=low, high=high)

    def misfit(self, sample: np.ndarray) -> str | None:
        """Why the photo with this `sample_of` loses most of its detail, if it does."""
        if sample.dtype == np.uint8:
            return "has 8 bits, but the model learned from deeper photos." if self.low else None
        sample = sample[np.isfinite(sample).all(axis=1)]
        if not len(sample):
            return "has no values but NaN."
        pixels, (low, high) = self.apply(sample), self._range(sample)
        clipped = ((sample < low) | (sample > high)).any(axis=1).mean() > _MOST_CLIPPED
        varied = np.ptp(sample.astype(np.float64), axis=0).any()
        if clipped or (varied and np.ptp(pixels, axis=0).max() < _NARROWEST):
            values = f"{sample.min():.6g} to {sample.max():.6g}"
            return f"has values from {values}, far from the training photos' ({self})."
        return None

    def _range(self, values: np.ndarray) -> tuple[tuple[float, ...], tuple[float, ...]]:
        if self.low:
            return self.low, self.high
        highest = float(np.nan_to_num(values).max())
        if values.dtype.kind == "f":
            white = 1 if highest < 2 else max(255, highest)  # resizing overshoots 1 a little
        else:  # 64 bits are numpy's default, and no photo's depth
            white = 255 if values.itemsize == 8 and highest <= 255 else 65535
        return (0,) * 3, (white,) * 3


def sample_of(values: np.ndarray) -> np.ndarray:
    """(S, 3) pixels from all over a photo's (H, W, 3) values."""
    rows, columns = (np.random.default_rng(0).random((_SAMPLE, 2)) * values.shape[:2]).T
    return values[rows.astype(int), columns.astype(int)]


def _robust_range(values: np.ndarray) -> tuple[float, float]:
    """Percentiles of one band. Its two extremes are left out, as they often mark missing data."""
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    inner = values[(values > values.min()) & (values < values.max())]
    low, high = np.percentile(inner if len(inner) else values, [_CUT, 100 - _CUT])
    if len(inner) < 0.01 * len(values) or low == high:
        low, high = values.min(), values.max()
    return float(low), float(high if high > low else low + 1)
