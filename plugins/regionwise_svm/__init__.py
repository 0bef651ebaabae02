"""One support vector machine for each class (section III-B)."""

from typing import Self

import attrs
import numpy as np
from attrs.validators import ge, gt

import core

_ROWS_AT_ONCE = 4096


@attrs.define(kw_only=True)
class Svm:
    """RBF support vector machines, one against all, with a sigmoid on the margin."""

    c: float = attrs.field(default=4.0, validator=gt(0))
    gamma: float = attrs.field(default=1.8, validator=gt(0))  # relative to the rows' spread
    slope: float = attrs.field(default=3.0, validator=gt(0))  # the paper's eta
    exact_rows: int = attrs.field(default=5_000, validator=ge(1))  # above this, use Nystroem
    landmarks: int = attrs.field(default=1_000, validator=ge(1))
    seed: int = 0

    scaling: core.Scaling = core.learned()
    vectors: np.ndarray = core.learned()  # (S, D)
    weights: np.ndarray = core.learned()  # (S, K)
    biases: np.ndarray = core.learned()  # (K,)

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        from regionwise_svm import training

        self.scaling = core.Scaling.learn(features)
        rows = self.scaling.apply(features)
        if len(rows) <= self.exact_rows:
            self.vectors = rows
            weights, self.biases = training.exact(self._kernel(rows), labels, self.c)
        else:
            self.vectors = np.random.default_rng(self.seed).permutation(rows)[: self.landmarks]
            among = self._kernel(self.vectors)
            weights, self.biases = training.approximate(self._kernel(rows), among, labels, self.c)
        used = weights.any(axis=1)
        self.vectors, self.weights = self.vectors[used], weights[used]
        return self

    def scores(self, features: np.ndarray) -> np.ndarray:
        if self.scaling is None:
            raise core.ModelError("svm is not fitted yet.")
        chunks = np.array_split(self.scaling.apply(features), len(features) // _ROWS_AT_ONCE + 1)
        margins = np.concatenate([self._kernel(chunk) @ self.weights for chunk in chunks])
        margins += self.biases
        return np.exp(-np.logaddexp(0, -self.slope * margins))

    def _kernel(self, rows: np.ndarray) -> np.ndarray:
        """exp(-gamma d^2 / 2), as the mean squared distance d^2 between scaled rows is 2."""
        exponent = rows @ self.vectors.T
        exponent -= np.einsum("ij,ij->i", rows, rows)[:, None] / 2
        exponent -= np.einsum("ij,ij->i", self.vectors, self.vectors) / 2
        return np.exp(self.gamma * exponent)
