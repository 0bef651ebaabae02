"""Bringing features of any range to a common scale."""

import attrs
import numpy as np

from core.data.features import Features

_FLOOR = 0.5  # of the median deviation, so that a column that hardly varies is not blown up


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
        return cls(
            features.mean(axis=0, dtype=np.float64).astype(np.float32), factor.astype(np.float32)
        )

    def apply(self, features: Features) -> np.ndarray:
        return (np.asarray(features, np.float32) - self.mean) * self.factor
