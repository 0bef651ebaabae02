"""The regions' features, as a matrix or as tokens that regions share, and their scaling."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import attrs
import numpy as np

from core.runtime import HasDigest, digest

_FLOOR = 0.5  # of the median deviation, so that a column that hardly varies is not blown up


@attrs.frozen(eq=False)
class TokenFeatures(HasDigest):
    """An (N, D) matrix that is built only when `np.asarray` asks for it.

    Each region lies between four tokens. Its row is their bilinear blend, followed by its own few
    `local` values. A classifier can therefore do its work once for each token.
    """

    tokens: np.ndarray  # (T, C)
    index: np.ndarray  # (N, 4) rows of `tokens`: top left, top right, bottom left, bottom right
    offsets: np.ndarray  # (N, 2) in 0..1, down and to the right of the top left token
    local: np.ndarray  # (N, L), such as the mean colour
    scale: float = 1.0  # of `tokens`, which may be stored as small integers

    @classmethod
    def sample(
        cls, grid: np.ndarray, positions: np.ndarray, local: np.ndarray, scale: float = 1.0
    ) -> "TokenFeatures":
        """From a (rows, columns, C) grid, and (N, 2) positions in tokens from its corner."""
        before = np.floor(positions.T - 0.5).astype(np.int32)
        rows, columns = (np.clip([at, at + 1], 0, size - 1) for at, size in zip(before, grid.shape))
        index = (rows[:, None] * grid.shape[1] + columns).reshape(4, -1).T.astype(np.int32, "C")
        offsets = (positions - 0.5 - before.T).astype(np.float32)
        return cls(grid.reshape(-1, grid.shape[2]), index, offsets, local, scale)

    @classmethod
    def concatenate(cls, tables: Sequence["TokenFeatures"]) -> "TokenFeatures":
        firsts = np.cumsum([0, *(len(table.tokens) for table in tables)], dtype=np.int32)
        index = np.concatenate([table.index + first for table, first in zip(tables, firsts)])
        tokens = np.concatenate([table.tokens for table in tables])
        offsets = np.concatenate([table.offsets for table in tables])
        local = np.concatenate([table.local for table in tables])
        return cls(tokens, index, offsets, local, tables[0].scale)

    def __len__(self) -> int:
        return len(self.index)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.tokens.shape[1] + self.local.shape[1]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in (self.tokens, self.index, self.offsets, self.local))

    @cached_property
    def digest(self) -> str:
        return digest(attrs.astuple(self))

    def copy(self) -> "TokenFeatures":
        """Return the same object: it is large, and nothing changes it."""
        return self

    def take(self, rows: Any) -> "TokenFeatures":
        """These rows, with only the tokens that they use."""
        used, index = np.unique(self.index[rows], return_inverse=True)
        index = index.reshape(-1, 4).astype(np.int32)
        offsets, local = np.atleast_2d(self.offsets[rows], self.local[rows])
        return TokenFeatures(self.tokens[used], index, offsets, local, self.scale)

    def __getitem__(self, key: Any) -> np.ndarray:
        if isinstance(key, tuple):
            return np.asarray(self)[key]
        dense = np.asarray(self.take(key))
        return dense[0] if isinstance(key, int | np.integer) else dense

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        blended = self.blend @ self.tokens.astype(np.float32)
        dense = np.hstack([blended, self.local], dtype=np.float32)
        return dense.astype(dtype or np.float32, copy=False)

    @property
    def blend(self) -> Any:
        """(N, T) sparse: what each token counts in each row, with the `scale`."""
        from scipy.sparse import csr_array

        down, across = (np.stack([1 - offset, offset], axis=1) for offset in self.offsets.T)
        weights = self.scale * (down[:, :, None] * across[:, None]).ravel()
        starts = np.arange(0, len(weights) + 1, 4)
        return csr_array((weights, self.index.ravel(), starts), (len(self), len(self.tokens)))

    def mixed(self, shares: Any) -> np.ndarray:
        """(M, D) `shares @ self` for sparse (M, N) shares, without building the matrix."""
        tokens, local = self.tokens.astype(np.float32), self.local.astype(np.float32)
        return np.hstack([shares @ self.blend @ tokens, shares @ local], dtype=np.float32)


Features = np.ndarray | TokenFeatures


@attrs.frozen(eq=False)
class Scaling:
    """Centres the columns and evens out their spread, so that a row's mean squared length is 1."""

    mean: np.ndarray
    factor: np.ndarray

    @classmethod
    def learn(cls, features: np.ndarray) -> "Scaling":
        deviation = features.std(axis=0, dtype=np.float64)
        varying = deviation > 1e-12 * deviation.max()
        floor = _FLOOR * np.median(deviation[varying]) if varying.any() else 1.0
        factor = varying / (deviation + floor)
        factor /= np.linalg.norm(deviation * factor) or 1.0
        mean = features.mean(axis=0, dtype=np.float64)
        return cls(mean.astype(np.float32), factor.astype(np.float32))

    def apply(self, features: Features) -> np.ndarray:
        return (np.asarray(features, np.float32) - self.mean) * self.factor
