"""Features of fine cells, kept as a table of tokens and an index into it."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

WINDOW = 8  # places along each side of the 2 x 2 tokens' area that a token reaches


@attrs.frozen(eq=False)
class TokenFeatures:
    """An (N, D) matrix that is never built unless `np.asarray` asks for it.

    Each region lies between four tokens. Its row is their bilinear blend, followed by its own few
    `local` values. `places` says where the region lies in each token's WINDOW x WINDOW
    surroundings, so a classifier can do its work once a token and still see inside it.
    """

    tokens: np.ndarray  # (T, C)
    index: np.ndarray  # (N, 4) rows of `tokens`
    places: np.ndarray  # (N, 4) uint8, row * WINDOW + column
    local: np.ndarray  # (N, L), such as the mean colour
    scale: float = 1.0  # of `tokens`, which may be stored as small integers

    @classmethod
    def sample(
        cls, grid: np.ndarray, positions: np.ndarray, local: np.ndarray, scale: float = 1.0
    ) -> "TokenFeatures":
        """From a (rows, columns, C) grid and (N, 2) positions, in tokens from its corner."""
        steps = np.floor((positions - 0.5) * (WINDOW // 2)).astype(np.int32)
        before, within = np.divmod(steps.T, np.int32(WINDOW // 2))
        rows, columns = (np.clip([at, at + 1], 0, size - 1) for at, size in zip(before, grid.shape))
        downs, rights = (np.array([at + WINDOW // 2, at], np.uint8) for at in within)
        return cls(
            grid.reshape(-1, grid.shape[2]),
            (rows[:, None] * grid.shape[1] + columns).reshape(4, -1).T.astype(np.int32, order="C"),
            (downs[:, None] * WINDOW + rights).reshape(4, -1).T.copy(),
            local,
            scale,
        )

    @classmethod
    def concatenate(cls, parts: Sequence["TokenFeatures"]) -> "TokenFeatures":
        offsets = np.cumsum([0, *(len(part.tokens) for part in parts)], dtype=np.int32)
        return cls(
            np.concatenate([part.tokens for part in parts]),
            np.concatenate([part.index + offset for part, offset in zip(parts, offsets)]),
            np.concatenate([part.places for part in parts]),
            np.concatenate([part.local for part in parts]),
            parts[0].scale,
        )

    @staticmethod
    def place_weights() -> np.ndarray:
        """(WINDOW * WINDOW,) the bilinear weight of a token at each place."""
        along = 1 - np.abs(np.arange(WINDOW) + 0.5 - WINDOW / 2) / (WINDOW / 2)
        return np.outer(along, along).ravel().astype(np.float32)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.tokens.shape[1] + self.local.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.tokens, self.index, self.places, self.local))

    def is_finite(self) -> bool:
        return bool(np.isfinite(self.tokens).all() and np.isfinite(self.local).all())

    def take(self, rows: Any) -> "TokenFeatures":
        """These rows, with only the tokens that they use."""
        used, index = np.unique(self.index[rows], return_inverse=True)
        index = index.reshape(-1, 4).astype(np.int32)
        places, local = np.atleast_2d(self.places[rows], self.local[rows])
        return TokenFeatures(self.tokens[used], index, places, local, self.scale)

    def __getitem__(self, key: Any) -> np.ndarray:
        if isinstance(key, tuple):
            return np.asarray(self)[key]
        dense = np.asarray(self.take(key))
        return dense[0] if isinstance(key, int | np.integer) else dense

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        from scipy.sparse import csr_array

        weights = self.scale * self.place_weights()[self.places].ravel()
        starts = np.arange(0, len(weights) + 1, 4)
        blend = csr_array((weights, self.index.ravel(), starts), (len(self), len(self.tokens)))
        dense = np.hstack([blend @ self.tokens.astype(np.float32), self.local], dtype=np.float32)
        return dense.astype(dtype or np.float32, copy=False)


Features = np.ndarray | TokenFeatures
