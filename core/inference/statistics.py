"""Spatial context acquisition (section IV): class frequencies and relative positions."""

from collections.abc import Iterable

import attrs
import numpy as np

from core.data import LabelledScene
from core.errors import DataError
from core.runtime.kernels import Floats, Ints, kernel


@attrs.frozen(eq=False)
class ContextStatistics:
    """Counts and sums of the G relations for each ordered pair of K classes, from the truth."""

    names: tuple[str, ...]  # the G relations
    region_counts: np.ndarray  # (K,)
    pair_counts: np.ndarray  # (K, K)
    sums: np.ndarray  # (K, K, G) of the degrees
    products: np.ndarray  # (K, K, G, G) sums of the degrees' outer products

    @classmethod
    def learn(cls, scenes: Iterable[LabelledScene]) -> "ContextStatistics":
        """Count the scenes' truth and relations. Raises `DataError` if there are no scenes."""
        total = None
        for scene in scenes:
            relations, classes = scene.relations, scene.class_count
            if total is None:
                shape = (classes, classes, len(relations.names), len(relations.names))
                total = cls(relations.names, *(np.zeros(shape[:axes]) for axes in (1, 2, 3, 4)))
            truth = np.array(scene.truth, np.int64)
            total.region_counts[:] += np.bincount(truth[truth >= 0], minlength=classes)
            ends = truth[relations.pairs]
            _accumulate(ends, relations.degrees, total.pair_counts, total.sums, total.products)
        if total is None:
            raise DataError("Context statistics need at least one labelled scene.")
        return total

    @property
    def frequency(self) -> np.ndarray:
        """(K,) freq(c_k): each class's share of the regions."""
        return self.region_counts / max(self.region_counts.sum(), 1)

    @property
    def cooccurrence(self) -> np.ndarray:
        """(K, K) freq(c_k, c_l): each ordered class pair's share of the region pairs."""
        return self.pair_counts / max(self.pair_counts.sum(), 1)

    @property
    def mean(self) -> np.ndarray:
        """(K, K, G) Eq. 1. A pair that was never seen gets the mean over all pairs."""
        counts = self.pair_counts[..., None]
        return np.where(counts > 0, self.sums / np.maximum(counts, 1), self._pooled().sums[0, 0])

    @property
    def covariance(self) -> np.ndarray:
        """(K, K, G, G) Eq. 2, and zero for a pair that was never seen."""
        counts = np.maximum(self.pair_counts, 1)[..., None]
        mean = self.sums / counts
        return self.products / counts[..., None] - mean[..., :, None] * mean[..., None, :]

    def regular_covariance(self, ridge: float = 1e-3) -> np.ndarray:
        """Return (K, K, G, G) Eq. 2, made invertible.

        The covariance over all pairs counts as one more sample. Degrees that sum to 1 leave even
        that singular, so `ridge` is added to the diagonal.
        """
        counts = self.pair_counts[..., None, None]
        shrunk = (counts * self.covariance + self._pooled().covariance) / (counts + 1)
        return shrunk + ridge * np.eye(len(self.names))

    @property
    def spatial_context_factor(self) -> np.ndarray:
        """(K,) Eq. 6, averaged over the pairs seen at least twice; NaN for a class with none."""
        seen = self.pair_counts >= 2
        traces = np.trace(self.covariance, axis1=2, axis2=3) * seen
        with np.errstate(invalid="ignore"):
            return (traces.sum(0) + traces.sum(1)) / (seen.sum(0) + seen.sum(1))

    def _pooled(self) -> "ContextStatistics":
        """Return the statistics averaged over all pairs, as if there were one class."""
        total = max(self.pair_counts.sum(), 1)
        sums = self.sums.sum((0, 1), keepdims=True) / total
        products = self.products.sum((0, 1), keepdims=True) / total
        return ContextStatistics(self.names, np.ones(1), np.ones((1, 1)), sums, products)


@kernel
def _accumulate(
    ends: Ints, degrees: Floats, counts: Floats, sums: Floats, products: Floats
) -> None:
    for e in range(len(ends)):
        first, second = ends[e, 0], ends[e, 1]
        if first < 0 or second < 0:
            continue
        counts[first, second] += 1
        for g in range(degrees.shape[1]):
            if degrees[e, g] != 0:
                sums[first, second, g] += degrees[e, g]
                for h in range(degrees.shape[1]):
                    products[first, second, g, h] += float(degrees[e, g]) * degrees[e, h]
