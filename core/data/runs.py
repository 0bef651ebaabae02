"""Run-length codes. Work on them grows with a map's boundaries, not with its pixels."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np

_WEIGHT_BITS = 28  # enough for MAX_PIXELS; the other 36 bits hold a pair of regions


@attrs.frozen(eq=False)
class Runs:
    """An integer map as runs of equal values. No run crosses the end of a row."""

    shape: tuple[int, int]
    starts: np.ndarray  # (R,) ascending flat index of each run's first pixel
    values: np.ndarray  # (R,)

    @classmethod
    def encode(cls, image: np.ndarray) -> "Runs":
        begins = np.ones(image.shape, bool)
        np.not_equal(image[:, 1:], image[:, :-1], out=begins[:, 1:])
        starts = np.flatnonzero(begins)
        return cls((image.shape[0], image.shape[1]), starts.astype(np.int32), image.ravel()[starts])

    @classmethod
    def concatenate(cls, bands: Sequence["Runs"]) -> "Runs":
        """Maps of one width, each below the one before."""
        firsts = np.cumsum([0, *(band.size for band in bands)]).tolist()
        starts = np.concatenate([band.starts + first for band, first in zip(bands, firsts)])
        shape = sum(band.shape[0] for band in bands), bands[0].shape[1]
        return cls(shape, starts, np.concatenate([band.values for band in bands]))

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1]

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts, append=np.int32(self.size))

    def decode(self) -> np.ndarray:
        return np.repeat(self.values, self.lengths).reshape(self.shape)

    def rows(self, top: int, bottom: int) -> "Runs":
        """The band of these rows, or of as many of them as there are."""
        bottom, width = min(bottom, self.shape[0]), self.shape[1]
        inside = slice(*self.starts.searchsorted(np.array([top, bottom], np.int32) * width))
        return Runs((bottom - top, width), self.starts[inside] - top * width, self.values[inside])

    def resized(self, shape: tuple[int, ...]) -> np.ndarray:
        """The map at another shape, by nearest neighbour. A large one is never decoded whole."""
        if self.size < 16 * shape[0] * shape[1]:
            return resized(self.decode(), shape)
        rows, columns = map(_nearest, shape, self.shape)
        return self.at(rows[:, None] * self.shape[1] + columns)

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The values at these flat indices."""
        return self.values[self.starts.searchsorted(pixels.astype(np.int32), "right") - 1]

    def with_values(self, values: np.ndarray) -> "Runs":
        return Runs(self.shape, self.starts, values)

    def renumbered(self, table: Mapping[int, int]) -> tuple["Runs", list[int]]:
        """Look up each value. One that the table lacks becomes -1, and is listed if not below 0."""
        found, inverse = np.unique(self.values, return_inverse=True)
        values = np.array([table.get(value, -1) for value in found.tolist()], np.int32)
        unknown = [value for value in found.tolist() if value >= 0 and value not in table]
        return self.with_values(values[inverse]), unknown

    def merged(self) -> "Runs":
        """The same map, with neighbouring runs of one value joined."""
        begins = self.starts % self.shape[1] == 0
        begins[1:] |= self.values[1:] != self.values[:-1]
        return Runs(self.shape, self.starts[begins], self.values[begins])

    def overlay(self, other: "Runs") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Cut both maps into common pieces, and return each piece's two values and its length."""
        starts = np.concatenate([self.starts, other.starts])
        order = np.argsort(starts, kind="stable")
        lengths = np.diff(starts[order], append=np.int32(self.size))
        mine = np.cumsum(order < len(self.starts))
        theirs = np.arange(1, len(order) + 1) - mine
        piece = lengths > 0
        return self.values[mine[piece] - 1], other.values[theirs[piece] - 1], lengths[piece]

    def stacked(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The overlay of each row with the row below it."""
        height, width = self.shape
        upper, lower = self.starts < self.size - width, self.starts >= width
        below = Runs((height - 1, width), self.starts[lower] - np.int32(width), self.values[lower])
        return Runs(below.shape, self.starts[upper], self.values[upper]).overlay(below)


def sum_by_pair(
    first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The distinct (first, second) pairs of non-negative integers, sorted, and each one's total."""
    base = int(second.max(initial=0)) + 1
    # Sorting one word that holds both pair and weight is several times quicker than an argsort.
    words = np.sort(
        (first.astype(np.uint64) * base + second.astype(np.uint64)) << _WEIGHT_BITS
        | weights.astype(np.uint64)
    )
    codes = (words >> _WEIGHT_BITS).astype(np.int64)
    starts = np.flatnonzero(np.diff(codes, prepend=-1))
    totals = np.add.reduceat(words & (1 << _WEIGHT_BITS) - 1, starts).astype(weights.dtype)
    return np.stack(np.divmod(codes[starts], base), axis=1).astype(np.int32), totals


def resized(labels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return a 2-D map at another shape, by nearest neighbour."""
    for axis, (new, old) in enumerate(zip(shape, labels.shape)):
        if new != old:
            labels = labels.take(_nearest(new, old), axis)
    return labels


def _nearest(new: int, old: int) -> np.ndarray:
    return (2 * np.arange(new) + 1) * old // (2 * new)


def read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
