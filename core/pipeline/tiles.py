"""A photo as overlapping tiles, and their masks as one."""

import math
from collections.abc import Callable, Iterator
from itertools import product
from typing import TypeVar

import attrs
import numpy as np

from core.data import Box, Photo, Prediction, Regions, Runs
from core.data.enlarging import centres, enlarged
from core.io.geotiff import without_no_data
from core.runtime import parallel_map

Result = TypeVar("Result")
Shape = tuple[int, int]

_TILE = 0.75  # of the view. Attention costs the square of a tile's area
_OVERLAP = 0.15  # of a tile's side
_SLACK = 1.15  # how much longer than usual a tile may be, to save another
_BAND = 1 << 22  # pixels that are enlarged at once


@attrs.frozen(eq=False)
class Tile:
    photo: Photo
    box: Box  # in the tiling's shape
    own: Box  # the part that is nearer to its middle than to another tile's

    def owns(self, regions: Regions) -> np.ndarray | slice:
        """An index of those of the tile's regions that have their centres in its own part."""
        if self.own == self.box:
            return slice(None)
        return self.has(regions.centroids + self.box[:2])

    def has(self, places: np.ndarray) -> np.ndarray:
        """(P,) whether each row and column of the tiling lies in its own part."""
        return np.asarray(((places >= self.own[:2]) & (places < self.own[2:])).all(axis=1))


@attrs.frozen(eq=False)
class Tiling:
    """How a photo is labelled: at `shape`, which may be reduced, and in these tiles."""

    photo: Photo
    shape: Shape
    tiles: list[Tile]  # in reading order
    note: str = ""  # a choice of scale that the user should hear of

    @classmethod
    def whole(cls, photo: Photo, note: str = "") -> "Tiling":
        box = (0, 0, *photo.shape)
        return cls(photo, photo.shape, [Tile(photo, box, box)], note)

    @classmethod
    def of(
        cls,
        photo: Photo,
        view: float,
        tile: Shape | None = None,
        reduction: float = 1,
        hold: bool = True,
    ) -> "Tiling":
        """`view` and `tile` are in reduced pixels. With `hold`, the photo is kept in memory.

        A model that learned from whole photos needs a `tile` of their shape. Otherwise tiles are
        only as large as it takes to cover the photo.
        """
        height, width = (max(1, round(side / reduction)) for side in photo.shape)
        whole = photo.held if hold else None
        factors = np.tile(np.divide(photo.shape, (height, width)), 2)
        tiles = []
        rows, columns = tile or (round(_TILE * view),) * 2
        for spans in product(_spans(height, rows, not tile), _spans(width, columns, not tile)):
            (top, left), (bottom, right), own_start, own_end = zip(*spans)
            box = top, left, bottom, right
            source = tuple(np.rint(box * factors).astype(int).tolist())
            window = photo.window(source, view, (bottom - top, right - left), whole)
            tiles.append(Tile(window, box, (*own_start, *own_end)))
        return cls(photo, (height, width), tiles)

    @property
    def pixel_area(self) -> float:
        """How many of the photo's pixels make one of a tile's."""
        return math.prod(self.photo.shape) / math.prod(self.shape)

    def in_photo(self, places: np.ndarray) -> np.ndarray:
        """The photo's flat indices for (P, 2) rows and columns of the tiling."""
        return (
            (2 * places + 1)
            * self.photo.shape
            // np.multiply(2, self.shape)
            @ (self.photo.shape[1], 1)
        )

    def map(self, function: Callable[[Photo], Result]) -> Iterator[tuple[Tile, Result]]:
        photos = [tile.photo for tile in self.tiles]
        if len(photos) == 1:
            return zip(self.tiles, map(function, photos))
        return zip(self.tiles, parallel_map(function, photos, self.photo.id))


def _spans(length: int, tile: int, flexible: bool) -> list[tuple[int, int, int, int]]:
    """Along one axis, each tile's start and end, and those of its own part."""
    overlap = _OVERLAP * tile
    longest = _SLACK * tile if flexible or length <= _SLACK * tile else tile
    count = max(1, math.ceil((length - overlap) / (longest - overlap)))
    size = math.ceil((length + (count - 1) * overlap) / count)
    size = min(length, size if flexible else max(size, tile))
    starts = np.linspace(0, length - size, count).astype(int)
    cuts = [0, *((starts[1:] + starts[:-1] + size) // 2).tolist(), length]
    return list(zip(starts.tolist(), (starts + size).tolist(), cuts, cuts[1:]))


class Canvas:
    """Joins the tiles' masks in reading order, and holds only one row of them as pixels.

    Each pixel takes the label with the widest margin, which fades towards a tile's edge. For two
    classes that equals blending the probabilities, so it leaves no seam.
    """

    def __init__(self, tiling: Tiling) -> None:
        self._tiling, self._top = tiling, 0
        self._bands: list[Runs] = []
        rows = tiling.tiles[0].box[2] if len(tiling.tiles) > 1 else 0
        self._labels = np.zeros((rows, tiling.shape[1]), np.int16)
        self._votes = np.zeros(self._labels.shape, np.float32)

    def add(self, tile: Tile, prediction: Prediction) -> None:
        if len(self._tiling.tiles) == 1:
            self._bands.append(prediction.runs)
            return
        top, left, _, right = tile.box
        self._finish_rows(top - self._top)
        votes = (prediction.margins + np.float32(1e-3)) * fading(tile)
        wins = votes > self._votes[:, left:right]
        np.copyto(self._labels[:, left:right], prediction.labels, where=wins)
        np.copyto(self._votes[:, left:right], votes, where=wins)

    def mask(self) -> Runs:
        """The class positions at the photo's size, once all tiles are added."""
        self._finish_rows(len(self._labels))
        labels, photo = Runs.concatenate(self._bands), self._tiling.photo
        self._bands.clear()
        if labels.shape != photo.shape:
            labels = _enlarged(labels, photo.shape)
        return without_no_data(labels, photo)

    def _finish_rows(self, count: int) -> None:
        if count:
            self._bands.append(Runs.encode(self._labels[:count]))
            self._top += count
            for held in (self._labels, self._votes):
                held[:-count], held[-count:] = held[count:], 0


def fading(tile: Tile) -> np.ndarray:
    """(H, W) weights that are 1 inside a tile, and fall to nearly 0 across its overlaps."""
    ramps = []
    for axis in (0, 1):
        (start, end), (own_start, own_end) = tile.box[axis::2], tile.own[axis::2]
        at = np.arange(start, end, dtype=np.float32) + 0.5
        rising = (at - start) / max(2 * (own_start - start), 0.5)
        ramps.append(np.minimum(rising, (end - at) / max(2 * (end - own_end), 0.5)).clip(max=1))
    return np.outer(*ramps)


def _enlarged(labels: Runs, shape: Shape) -> Runs:
    rows, columns = map(centres, shape, labels.shape)
    bands = []
    for some in np.array_split(rows, min(len(rows), math.prod(shape) // _BAND + 1)):
        band = labels.rows(int(some[0]), int(some[-1]) + 2).decode()
        bands.append(
            Runs.encode(enlarged(band, np.ones(band.shape), some - int(some[0]), columns)[0])
        )
    return Runs.concatenate(bands)
