"""How regions lie towards each other."""

from functools import cached_property

import attrs
import numpy as np

from core.data.regions import Regions
from core.data.runs import read_only
from core.errors import DataError

DIRECTIONS = (
    "above", "above-right", "right", "below-right", "below", "below-left", "left", "above-left",
)  # fmt: skip


def as_pairs(pairs: np.ndarray) -> np.ndarray:
    return read_only(np.ascontiguousarray(pairs, np.int32).reshape(-1, 2))


def _as_degrees(degrees: np.ndarray) -> np.ndarray:
    return read_only(np.ascontiguousarray(degrees, np.float32))


@attrs.frozen(eq=False)
class Relations:
    """An edge list: for `pairs[e] = (n, m)`, n is `names[g]` of m to the degree `degrees[e, g]`.

    Raises `DataError` for a degree outside 0..1, or a region that is paired with itself.
    """

    pairs: np.ndarray = attrs.field(converter=as_pairs)  # (E, 2)
    degrees: np.ndarray = attrs.field(converter=_as_degrees)  # (E, G)
    names: tuple[str, ...] = attrs.field(default=DIRECTIONS, converter=tuple[str, ...])
    # A scene's relations always have these two. `measured` supplies them if the model gave none.
    borders: np.ndarray | None = None  # (E,) the length in pixels that the two regions share
    places: np.ndarray | None = None  # (N, 8) where each region lies in the frame

    def __attrs_post_init__(self) -> None:
        if self.degrees.shape != (shape := (len(self.pairs), len(self.names))):
            raise DataError(f"The degrees must have the shape {shape}, not {self.degrees.shape}.")
        if not -1e-4 <= self.degrees.min(initial=0) <= self.degrees.max(initial=0) <= 1.0001:
            raise DataError("The degrees must be numbers from 0 to 1.")
        if self.pairs.min(initial=0) < 0 or (self.pairs[:, 0] == self.pairs[:, 1]).any():
            raise DataError("Each pair must join two different regions.")

    def __len__(self) -> int:
        return len(self.pairs)

    @classmethod
    def undirected(cls, pairs: np.ndarray) -> "Relations":
        """One relation, of degree 1, on each of the (E, 2) pairs."""
        return cls(pairs, np.ones((len(pairs), 1), np.float32), ("related",))

    @cached_property
    def without_directions(self) -> "Relations":
        """The same edges. A place in the frame is a direction too, so places become zero."""
        places = None if self.places is None else np.zeros_like(self.places)
        return attrs.evolve(self.undirected(self.pairs), borders=self.borders, places=places)

    def measured(self, regions: Regions) -> "Relations":
        """These relations with `borders` and `places`, measured on the regions if missing."""
        if self.borders is not None and self.places is not None:
            return self
        borders = _borders(regions, self.pairs) if self.borders is None else self.borders
        directed = len(self.names) > 1  # otherwise places are zero, as in `without_directions`
        places = _places(regions) * directed if self.places is None else self.places
        return attrs.evolve(self, borders=borders, places=places)


def _borders(regions: Regions, pairs: np.ndarray) -> np.ndarray:
    touching, lengths = regions.borders
    to_code = np.array([len(regions), 1])
    known = np.append(touching @ to_code, len(regions) ** 2)  # the last matches no pair
    wanted = pairs @ to_code
    found = known.searchsorted(wanted).clip(max=len(lengths))
    return np.append(lengths, np.int32(0))[found] * (known[found] == wanted)


def _places(regions: Regions) -> np.ndarray:
    top, left, bottom, right = (regions.boxes / np.tile(regions.shape, 2)).T
    row, column = (regions.centroids / regions.shape).T
    size = np.log(regions.areas / np.prod(regions.shape)) / 8
    columns = [top, row, bottom, column, np.abs(column - 0.5), bottom - top, right - left, size]
    return np.stack(columns, axis=1, dtype=np.float32)


def all_pairs(count: int) -> np.ndarray:
    """Return the (count * (count - 1), 2) ordered pairs of distinct regions."""
    return np.argwhere(~np.eye(count, dtype=bool))
