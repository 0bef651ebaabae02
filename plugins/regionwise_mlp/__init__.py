"""A small neural network, in numpy."""

from typing import Self

import attrs
import numpy as np
from attrs.validators import ge, gt, le, lt

import core


@attrs.define(kw_only=True)
class Mlp:
    """One hidden layer. On token features it runs once a token, and labels the cells around it."""

    hidden: int = attrs.field(default=256, validator=ge(1))
    epochs: float = attrs.field(default=4.0, validator=gt(0))
    steps: tuple[int, int] = (300, 1500)  # the fewest and the most, whatever the epochs ask
    rate: float = attrs.field(default=3e-3, validator=gt(0))
    decay: float = attrs.field(default=0.3, validator=ge(0))
    dropout: float = attrs.field(default=0.15, validator=[ge(0), lt(1)])  # of the inputs
    balance: float = attrs.field(default=0.3, validator=[ge(0), le(1)])  # 1 weighs classes alike
    seed: int = 0
    weights: dict[str, np.ndarray] = core.learned()

    requirements = core.Requirements(reads_tokens=True)

    def fit(self, features: core.Features, labels: np.ndarray) -> Self:
        from regionwise_mlp.training import train

        self.weights = train(features, np.asarray(labels), self)
        return self

    def scores(self, features: core.Features) -> np.ndarray:
        from regionwise_mlp.network import predict

        if self.weights is None:
            raise core.ModelError("mlp is not fitted yet.")
        return predict(self.weights, features)
