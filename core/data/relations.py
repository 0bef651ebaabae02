"""How regions lie towards each other."""

from collections.abc import Iterable
from functools import cached_property

import attrs
import numpy as np

from core.data.runs import read_only
from core.errors import DataError

DIRECTIONS = (
    "above", "above-right", "right", "below-right", "below", "below-left", "left", "above-left",
)  # fmt: skip


def _as_pairs(pairs: np.ndarray) -> np.ndarray:
    return read_only(np.ascontiguousarray(pairs, np.int32).reshape(-1, 2))


def _as_degrees(degrees: np.ndarray) -> np.ndarray:
    return read_only(np.ascontiguousarray(degrees, np.float32))


def _as_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(names)


@attrs.frozen(eq=False)
class Relations:
    """An edge list: for `pairs[e] = (n, m)`, n is `names[g]` of m to the degree `degrees[e, g]`."""

    pairs: np.ndarray = attrs.field(converter=_as_pairs)  # (E, 2)
    degrees: np.ndarray = attrs.field(converter=_as_degrees)  # (E, G), in 0..1
    names: tuple[str, ...] = attrs.field(default=DIRECTIONS, converter=_as_names)

    def __attrs_post_init__(self) -> None:
        if self.degrees.shape != (len(self.pairs), len(self.names)):
            raise DataError(
                f"{len(self.pairs)} pairs and {len(self.names)} names do not fit degrees of shape "
                f"{self.degrees.shape}."
            )

    def __len__(self) -> int:
        return len(self.pairs)

    @classmethod
    def undirected(cls, pairs: np.ndarray) -> "Relations":
        """One relation of degree 1 on each edge: all that is left when directions are removed."""
        return cls(pairs, np.ones((len(pairs), 1), np.float32), ("related",))

    @cached_property
    def without_directions(self) -> "Relations":
        return self.undirected(self.pairs)


def all_pairs(count: int) -> np.ndarray:
    """The (count * (count - 1), 2) ordered pairs of distinct regions."""
    return np.argwhere(~np.eye(count, dtype=bool))
