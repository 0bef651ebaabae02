"""Choosing a refiner's parameters on the second training set."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from core.data import LabelledScene
from core.runtime import parallel_map

_TABLE_BUDGET = 100_000_000  # pairs x classes x classes, summed over the scenes used


def tune(
    grid: Mapping[str, Sequence[Any]],
    labeller: Callable[[LabelledScene], Callable[..., np.ndarray]],
    scenes: Sequence[LabelledScene],
) -> dict[str, Any]:
    """Return the grid point that labels the most regions correctly; the first wins a tie.

    `labeller(scene)` does the work that all points share. It returns a function that takes a point
    as keyword arguments and returns (N,) labels. Large sets are subsampled by `affordable`.
    """
    points = [dict(zip(grid, values)) for values in itertools.product(*grid.values())]

    def correct(scene: LabelledScene) -> list[float]:
        label = labeller(scene)
        weights = np.ones(len(scene.truth)) if scene.weights is None else scene.weights
        return [(label(**point) == scene.truth) @ weights for point in points]

    totals = np.zeros(len(points))
    for counts in parallel_map(correct, affordable(scenes) if len(points) > 1 else [], "tuning"):
        totals += counts
    return points[int(totals.argmax())]


def affordable(scenes: Sequence[LabelledScene], budget: int = _TABLE_BUDGET) -> list[LabelledScene]:
    """Return a repeatable random sample of the scenes that have a labelled region.

    Scenes are added until their pairwise tables reach about `budget` entries in total.
    """
    chosen = []
    for index in np.random.default_rng(0).permutation(len(scenes)):
        scene = scenes[index]
        if (scene.truth >= 0).any():
            chosen.append(scene)
            budget -= (len(scene.relations) + 1) * max(scene.class_count, 20) ** 2
            if budget <= 0:
                break
    return chosen
