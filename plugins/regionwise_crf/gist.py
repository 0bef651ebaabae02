"""Which classes to expect from the look of a whole image: kernel ridge regression on its mean."""

import attrs
import numpy as np

import core

G = dict(ridge=0.1, gamma=1.0, power=0.5)


@attrs.frozen(eq=False)
class Gist:
    examples: np.ndarray  # (I, D) the training images' descriptors
    weights: np.ndarray  # (I, K)
    mean: np.ndarray  # (K,)
    width: float

    @classmethod
    def learn(
        cls, examples: np.ndarray, shares: np.ndarray, groups: np.ndarray
    ) -> tuple["Gist", np.ndarray]:
        """From each image's class shares. Also predicts each one as if its group were left out."""
        width = 2 * float(examples.var(axis=0).sum()) + 1e-12
        inverse = np.linalg.inv(
            _kernel(examples, examples, width) + G["ridge"] * np.eye(len(examples))
        )
        mean = shares.mean(axis=0)
        weights, held_out = inverse @ (shares - mean), shares.copy()
        for group in np.unique(groups):
            rows = np.flatnonzero(groups == group)
            held_out[rows] -= np.linalg.solve(inverse[np.ix_(rows, rows)], weights[rows])
        return cls(examples, weights, mean, width), held_out

    def predict(self, scene: core.Scene, scaling: core.Scaling) -> np.ndarray:
        return (
            self.mean
            + _kernel(describe(scene, scaling)[None], self.examples, self.width)[0] @ self.weights
        )


def appearance(scene: core.Scene) -> np.ndarray:
    """What tells a region from its neighbours. Fine cells share their tokens, but not colours."""
    features = scene.features
    return features.local if isinstance(features, core.TokenFeatures) else features


def describe(scene: core.Scene, scaling: core.Scaling) -> np.ndarray:
    weights = scene.regions.areas ** G["power"]
    return (weights / weights.sum()).astype(np.float32) @ scaling.apply(appearance(scene))


def _kernel(first: np.ndarray, second: np.ndarray, width: float) -> np.ndarray:
    squares = (first**2).sum(axis=1)[:, None] - 2 * first @ second.T + (second**2).sum(axis=1)
    return np.exp(-G["gamma"] * squares.astype(float) / width)
