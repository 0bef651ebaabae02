"""The spatial constraints, and how well a pair of regions agrees with each."""

import attrs
import numpy as np

import core


@attrs.frozen(eq=False)
class Constraints:
    """Each class pair's squared Mahalanobis distance, linear in products of relation degrees."""

    coefficients: np.ndarray  # (products, K * K)
    edges: np.ndarray  # (levels - 1, K * K) bin edges that discretise Y

    @classmethod
    def learn(
        cls, statistics: core.ContextStatistics, ridge: float, degrees: np.ndarray, levels: int
    ) -> "Constraints":
        """Learn the distances, and bins of Y that are equally full for the (P, G) `degrees`."""
        size = len(statistics.names)
        # With x = (r, 1), the squared distance (r - mean)' cov^-1 (r - mean) is x' form x.
        mean = statistics.mean.reshape(-1, size, 1)
        identity = np.broadcast_to(np.eye(size), (len(mean), size, size))
        shift = np.concatenate([identity, -mean], axis=2)
        inverse = np.linalg.inv(statistics.regular_covariance(ridge).reshape(-1, size, size))
        form = shift.transpose(0, 2, 1) @ inverse @ shift
        rows, columns = np.triu_indices(size + 1)
        coefficients = (form[:, rows, columns] * np.where(rows == columns, 1, 2)).T.copy()
        factors = np.sort(cls(coefficients, np.empty(0)).factor(degrees), axis=0)
        return cls(coefficients, factors[np.arange(1, levels) * len(factors) // levels])

    def factor(self, degrees: np.ndarray) -> np.ndarray:
        """Return (E, K * K), the paper's Y = 1 / (1 + Mahalanobis distance)."""
        x = np.c_[degrees.astype(float), np.ones(len(degrees))]
        rows, columns = np.triu_indices(x.shape[1])
        squared = ((x[:, rows] * x[:, columns]) @ self.coefficients).astype(np.float32)
        return 1 / (1 + np.sqrt(np.maximum(squared, 0)))

    def levels(self, relations: core.Relations) -> np.ndarray:
        """Return (E, K * K), the bin of each Y: the paper's discrete variable SC."""
        # The margin keeps equal factors in one level however the products were rounded.
        factor = self.factor(relations.degrees) - np.float32(1e-5)
        levels = np.zeros(factor.shape, np.uint8)
        for edge in self.edges:
            levels += factor > edge
        return levels
