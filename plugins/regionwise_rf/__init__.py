"""One random forest for each class (section III-B)."""

from typing import Self

import attrs
import numpy as np
from attrs.validators import ge

import core


@attrs.frozen(eq=False)
class Trees:
    """Every tree's nodes in one table."""

    roots: np.ndarray  # (K, trees)
    children: np.ndarray  # (nodes, 2), -1 at a leaf
    columns: np.ndarray  # (nodes,)
    values: np.ndarray  # (nodes,) a threshold, or at a leaf the share of positives


@attrs.define(kw_only=True)
class RandomForest:
    """Random forests, one against all. A score is the mean vote of a class's trees."""

    trees: int = attrs.field(default=100, validator=ge(1))
    leaf: int = attrs.field(default=1, validator=ge(1))  # fewest rows in a leaf
    rows: int = attrs.field(default=4_000, validator=ge(2))  # most rows that a tree draws
    seed: int = 0
    forests: Trees = core.learned()

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        from regionwise_rf.growing import grow

        self.forests = grow(np.asarray(features, np.float32), labels, self)
        return self

    def scores(self, features: np.ndarray) -> np.ndarray:
        from regionwise_rf.voting import vote

        if self.forests is None:
            raise core.ModelError("rf is not fitted yet.")
        return vote(np.array(features, np.float32, order="C"), self.forests)
