"""Predicts a region's class from its features and its surroundings, by kernel ridge regression.

The kernel compares four things at once: two regions' own features, those of their neighbours,
those of their whole images, and their places in the frame.
"""

from collections.abc import Sequence

import attrs
import numpy as np

import core

_RIDGE = 0.1
_OWN_AXES, _OTHER_AXES = 384, 96
# The weights of those four: for photos that each have a subject, and for one kind of scene.
_EMPHASES = [(0.7, 0.2, 0.5, 0.4), (1.0, 0.3, 0.0, 0.5)]


@attrs.frozen(eq=False)
class Surroundings:
    axes: np.ndarray  # (D, A) the features' principal axes
    factors: np.ndarray  # (V,) of each column of a view
    examples: np.ndarray  # (M, V) views of training regions, times the factors
    weights: np.ndarray  # (M, K)
    mean: np.ndarray  # (K,)

    @classmethod
    def learn(
        cls, scenes: Sequence[core.LabelledScene], groups: np.ndarray, scaling: core.Scaling
    ) -> tuple["Surroundings", list[np.ndarray]]:
        """Return the regression, and each scene's prediction with its group left out."""
        looks = np.concatenate([scaling.apply(scene.features) for scene in scenes])
        axes = np.linalg.eigh(looks.T @ looks)[1][:, ::-1][:, :_OWN_AXES].copy()
        by_scene = [_view(scene, scaling, axes) for scene in scenes]
        blocks = [np.concatenate(block) for block in zip(*by_scene)]
        sizes = [len(scene.truth) for scene in scenes]
        truth = np.concatenate([scene.truth for scene in scenes])
        known, group = truth >= 0, np.repeat(groups, sizes)
        targets = np.eye(scenes[0].class_count, dtype=np.float32)[truth[known]]
        mean = targets.mean(axis=0)

        def attempt(emphasis: Sequence[float]) -> tuple["Surroundings", np.ndarray]:
            spreads = [2 * block.var(axis=0).sum() + 1e-12 for block in blocks]
            widths = [block.shape[1] for block in blocks]
            factors = np.repeat(np.sqrt(np.divide(emphasis, spreads)), widths)
            views = np.hstack(blocks) * factors.astype(np.float32)
            weights, held_out = _regress(views, known, targets - mean, group)
            fitted = cls(axes, factors.astype(np.float32), views[known], weights, mean)
            return fitted, held_out + mean

        attempts = list(core.parallel_map(attempt, _EMPHASES))
        best, held_out = min(attempts, key=lambda tried: ((tried[1][known] - targets) ** 2).sum())
        return best, np.split(held_out, np.cumsum(sizes)[:-1])

    def predict(self, scene: core.Scene, scaling: core.Scaling) -> np.ndarray:
        """(N, K), roughly probabilities."""
        views = np.hstack(_view(scene, scaling, self.axes)) * self.factors
        return _kernel(views, self.examples) @ self.weights + self.mean


def _view(scene: core.Scene, scaling: core.Scaling, axes: np.ndarray) -> list[np.ndarray]:
    """The four blocks of columns that the kernel compares."""
    relations, own = scene.relations, scaling.apply(scene.features) @ axes
    borders, coarse = np.asarray(relations.borders), own[:, :_OTHER_AXES]
    pairs, lengths = relations.pairs[borders > 0], borders[borders > 0]
    beside = np.zeros_like(coarse)
    shares = lengths / np.bincount(pairs[:, 0], lengths)[pairs[:, 0]]
    np.add.at(beside, pairs[:, 0], shares[:, None].astype(np.float32) * coarse[pairs[:, 1]])
    whole = np.average(coarse, axis=0, weights=np.sqrt(scene.regions.areas))
    blocks = own, beside, np.tile(whole, (len(own), 1)), relations.places
    return [np.asarray(block, np.float32) for block in blocks]


def _regress(
    views: np.ndarray, known: np.ndarray, targets: np.ndarray, group: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The weights, and every view's prediction without its group, by the block inverse formula."""
    from scipy.linalg import lapack

    kernel = _kernel(views, views[known])
    system = kernel[known]
    system[np.diag_indices_from(system)] += _RIDGE
    upper = np.triu(
        lapack.spotri(lapack.spotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0]
    )
    inverse = upper + np.triu(upper, 1).T
    weights = inverse @ targets
    held_out = kernel @ weights
    for number in np.unique(group):
        rows, columns = group == number, group[known] == number
        residuals = np.linalg.solve(inverse[np.ix_(columns, columns)], weights[columns])
        held_out[rows] -= kernel[rows] @ inverse[columns].T @ residuals
    return weights, held_out


def _kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    exponent = 2 * first @ second.T
    exponent -= np.einsum("ij,ij->i", first, first)[:, None]
    exponent -= np.einsum("ij,ij->i", second, second)
    return np.exp(exponent.clip(-40, 0, out=exponent), out=exponent)
