"""An image cut into regions, and their geometry."""

from functools import cached_property

import attrs
import numpy as np

from core.data.runs import Runs, read_only, sum_by_pair
from core.errors import DataError
from core.limits import MAX_REGIONS
from core.runtime import HasDigest, digest


@attrs.frozen(eq=False, init=False)
class Regions(HasDigest):
    """Regions 0..N-1 of an (H, W) `label_map`, where -1 marks pixels in no region.

    Raises `DataError` unless the map is a 2-D integer array that uses every number up to N-1.
    """

    runs: Runs
    areas: np.ndarray  # (N,) pixels

    def __init__(self, label_map: np.ndarray | Runs) -> None:
        runs = label_map if isinstance(label_map, Runs) else _encoded(np.asarray(label_map))
        lowest, count = int(runs.values.min()), int(runs.values.max()) + 1
        if lowest < -1 or not 0 < count <= MAX_REGIONS:
            raise DataError(
                f"A label map numbers 1 to {MAX_REGIONS:,} regions from 0, with -1 for none; "
                f"this one runs from {lowest} to {count - 1}."
            )
        runs = runs.with_values(runs.values.astype(np.int32))
        areas = np.bincount(runs.values + 1, runs.lengths)[1:].astype(np.int64)
        if not areas.all():
            raise DataError(
                f"Region {areas.argmin()} has no pixels. Regions.renumbered closes such gaps."
            )
        self.__attrs_init__(runs, areas)

    @classmethod
    def renumbered(cls, label_map: np.ndarray) -> "Regions":
        """Regions from any integers, in ascending order. Negative values are in no region."""
        runs = _encoded(np.asarray(label_map))
        ids = np.unique(runs.values[runs.values >= 0])
        return cls(runs.with_values(np.where(runs.values < 0, -1, ids.searchsorted(runs.values))))

    def __len__(self) -> int:
        return len(self.areas)

    @property
    def shape(self) -> tuple[int, int]:
        return self.runs.shape

    @property
    def nbytes(self) -> int:
        return 8 * len(self.runs.starts) + 64 * len(self)

    @property
    def label_map(self) -> np.ndarray:
        """(H, W) int32. Each access decodes it anew, so keep it in a variable."""
        return self.runs.decode()

    def paint(self, values: np.ndarray, outside: int = -1) -> np.ndarray:
        """An (H, W) image with `values[n]` on region n."""
        table = np.append(values, np.array(outside, values.dtype))
        return self.runs.with_values(table[self.runs.values]).decode()

    @cached_property
    def digest(self) -> str:
        return digest(self.shape, self.runs.starts, self.runs.values)

    @cached_property
    def centroids(self) -> np.ndarray:
        """(N, 2) row and column."""
        region, row, left, right = self.spans()
        length = right - left
        sums = [np.bincount(region, at * length) for at in (row * 1.0, (left + right - 1) / 2)]
        return read_only(np.stack(sums, axis=1) / self.areas[:, None])

    @cached_property
    def boxes(self) -> np.ndarray:
        """(N, 4) top, left, bottom and right; the last two are exclusive."""
        region, row, left, right = self.spans()
        boxes = np.zeros((4, len(self)), np.int32)
        boxes[:2] = max(self.shape)
        np.minimum.at(boxes[0], region, row)
        np.minimum.at(boxes[1], region, left)
        np.maximum.at(boxes[2], region, row + 1)
        np.maximum.at(boxes[3], region, right)
        return read_only(np.ascontiguousarray(boxes.T))

    @cached_property
    def borders(self) -> tuple[np.ndarray, np.ndarray]:
        """Touching regions as (B, 2) ordered pairs, both ways round, and (B,) shared lengths."""
        runs = self.runs
        inner = np.flatnonzero(runs.starts % self.shape[1])
        upper, lower, lengths = runs.stacked()
        first = np.concatenate([runs.values[inner - 1], upper])
        second = np.concatenate([runs.values[inner], lower])
        lengths = np.concatenate([np.ones(len(inner), np.int32), lengths])
        real = (first != second) & (first >= 0) & (second >= 0)
        first, second, lengths = first[real], second[real], lengths[real]
        return sum_by_pair(np.r_[first, second], np.r_[second, first], np.r_[lengths, lengths])

    @cached_property
    def anchors(self) -> np.ndarray:
        """(N,) the flat index of a pixel in each region: the middle of its longest run."""
        runs, anchors = self.runs, np.empty(len(self) + 1, np.int64)
        order = np.argsort(runs.lengths, kind="stable")
        anchors[runs.values[order]] = (runs.starts + runs.lengths // 2)[order]
        return read_only(anchors[:-1])

    @cached_property
    def perimeters(self) -> np.ndarray:
        """(N,) the pixel edges around each region, with those of its holes and on the frame."""
        (upper, lower, lengths), size = self.runs.stacked(), len(self) + 1
        inner = np.bincount(upper + 1, lengths * (upper == lower), size)
        rows = np.bincount(self.runs.merged().values + 1, minlength=size)
        return read_only(2 * (self.areas + (rows - inner)[1:].astype(np.int64)))

    @property
    def compactness(self) -> np.ndarray:
        """(N,) 1 for a square, and near 0 for a thin or ragged region."""
        return 16 * self.areas / self.perimeters**2

    @cached_property
    def enclosers(self) -> np.ndarray:
        """(N,) the region that lies all around each one, or -1."""
        (pairs, lengths), enclosers = self.borders, np.full(len(self), -1)
        inner, outer = pairs[lengths == self.perimeters[pairs[:, 0]]].T
        enclosers[inner] = outer
        return read_only(enclosers)

    def spans(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Each run's region, row, first column and column after its last, in reading order."""
        inside = self.runs.values >= 0
        row, left = np.divmod(self.runs.starts[inside], np.int32(self.shape[1]))
        return self.runs.values[inside], row, left, left + self.runs.lengths[inside]


def _encoded(label_map: np.ndarray) -> Runs:
    if label_map.ndim != 2 or label_map.dtype.kind not in "iu" or label_map.size == 0:
        raise DataError(
            f"A label map is a 2-D integer array, not {label_map.dtype} of shape {label_map.shape}."
        )
    return Runs.encode(label_map)
