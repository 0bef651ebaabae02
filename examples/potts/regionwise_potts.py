"""A whole refiner plugin. Copy this folder to start your own."""

from collections.abc import Callable, Sequence
from typing import Self

import attrs
import numpy as np

import core


@attrs.define
class Potts:
    """Touching regions prefer one label, the more so the longer their shared border."""

    alpha: tuple[float, ...] = (0.0, 0.3, 1.0, 3.0)  # the strengths that tuning tries
    chosen: dict[str, float] = core.learned()
    requirements = core.Requirements(max_regions=core.max_paired_regions)

    def fit(self, context: Sequence[core.Scene], tuning: Sequence[core.LabelledScene]) -> Self:
        grid = {"alpha": self.alpha}
        self.chosen = core.tune(grid, _labeller, tuning)
        return self

    def refine(self, scene: core.Scene) -> core.Labelling:
        return smooth(scene, **self.chosen)


def _labeller(scene: core.Scene) -> Callable[..., np.ndarray]:
    return lambda alpha: smooth(scene, alpha).labels


def smooth(scene: core.Scene, alpha: float) -> core.Labelling:
    pairs, lengths = scene.regions.borders
    shares = lengths / np.bincount(pairs[:, 0], lengths)[pairs[:, 0]]
    agreement = alpha * shares[:, None, None] * np.eye(scene.scores.shape[1])
    problem = core.PairwiseProblem(np.log(scene.scores + 1e-6), pairs, agreement)
    return problem.explain(core.solve(problem), scene.visual)
