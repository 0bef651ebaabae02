"""Passing given scores on."""

from typing import Self

import attrs
import numpy as np

import core

_LEAD = 1.05  # of the model's own label over the next, however often it is wrong


@attrs.define
class GivenClassifier:
    """The given scores as they are. Hard labels are softened by their confusion in training."""

    confusion: np.ndarray | None = core.learned()  # (K + 1, K) P(truth | label), last for no label
    requirements = core.Requirements(needs_features="given")

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        self.confusion, classes = None, features.shape[1]
        if np.isin(features, (0, 1)).all() and (features.sum(axis=1) <= 1).all():
            counts = np.full((classes + 1, classes), 1 / classes)
            np.add.at(counts, (_hard_labels(features), labels), 1)
            # The visual label must stay the model's, or the gain would not be the refiner's.
            own = np.arange(classes)
            rivals = (counts[:-1] * (1 - np.eye(classes))).max(axis=1)
            counts[own, own] = np.maximum(counts[own, own], _LEAD * rivals)
            self.confusion = counts / counts.sum(axis=1, keepdims=True)
        return self

    def scores(self, features: np.ndarray) -> np.ndarray:
        return features if self.confusion is None else self.confusion[_hard_labels(features)]


def _hard_labels(features: np.ndarray) -> np.ndarray:
    return np.where(features.any(axis=1), features.argmax(axis=1), -1)
