"""Learning the networks' tables by counting on the second training set."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

import core
from regionwise_ga import GeneticAlgorithm
from regionwise_ga.constraints import Constraints
from regionwise_ga.evolution import constant_labellings
from regionwise_ga.networks import Networks, score_levels

_QUANTILE_ENTRIES = 2_000_000  # pairs x networks from which the levels of Y are cut
_COUNTED_ENTRIES = 2_000_000_000
_FOLDS = 3
# Imaginary samples that one unit of smoothing adds to each table.
_VISUAL_SAMPLES, _SPATIAL_SAMPLES, _PRIOR_SAMPLES = 12, 10, 0.1


def train(
    statistics: core.ContextStatistics,
    tuning: Sequence[core.LabelledScene],
    options: GeneticAlgorithm,
) -> Networks:
    scenes = core.affordable(tuning, _COUNTED_ENTRIES) or [tuning[0]]
    examples = [scene.relations.degrees for scene in scenes] + [
        np.zeros((1, len(statistics.names)))
    ]
    degrees = np.random.default_rng(0).permutation(np.concatenate(examples))
    degrees = degrees[: max(100, _QUANTILE_ENTRIES // statistics.pair_counts.size)]
    constraints = Constraints.learn(statistics, options.ridge, degrees, options.spatial_levels)

    fold_of = {scene: index % _FOLDS for index, scene in enumerate(scenes)}
    counts = np.zeros((_FOLDS, statistics.pair_counts.size, options.spatial_levels, 4))
    for scene, spatial in zip(
        scenes, core.parallel_map(lambda it: constraints.levels(it.relations), scenes)
    ):
        _count(
            scene.truth[scene.relations.pairs], spatial, scene.class_count, counts[fold_of[scene]]
        )
    scores, truth = (
        np.concatenate([getattr(it, name) for it in scenes]) for name in ("scores", "truth")
    )
    folds = np.repeat([fold_of[it] for it in scenes], [len(it.truth) for it in scenes])

    @cache
    def networks(without: int, levels: int, smoothing: float) -> Networks:
        rows = (truth >= 0) & (folds != without)
        edges, evidence = _visual_tables(scores, truth, rows, levels, smoothing)
        counted = counts[np.arange(_FOLDS) != without].sum(axis=0)
        return Networks(
            constraints, edges, evidence, _spatial_table(counted, statistics, smoothing)
        )

    def labeller(scene: core.LabelledScene) -> Callable[..., np.ndarray]:
        """With networks that did not count this scene, or the most levels would always win."""
        spatial, starts = (
            constraints.levels(scene.relations),
            constant_labellings(*scene.scores.shape),
        )
        return lambda **at: (
            core.icm(networks(fold_of[scene], **at).problem(scene, spatial), starts).labels
        )

    chosen = core.tune({"levels": options.levels, "smoothing": options.smoothing}, labeller, scenes)
    return networks(-1, **chosen)


def _visual_tables(
    scores: np.ndarray, truth: np.ndarray, rows: np.ndarray, levels: int, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Equal-frequency edges for each class's score, and each level's likelihood ratio."""
    classes = np.arange(scores.shape[1])
    edges = np.quantile(scores, np.arange(1, levels) / levels, axis=0).T
    counts = np.zeros((2, len(classes), levels))
    np.add.at(
        counts, ((truth[rows, None] == classes) * 1, classes, score_levels(scores[rows], edges)), 1
    )
    # A rare class leans on what all classes say about high and low scores.
    pooled = counts.sum(axis=1, keepdims=True) + 0.5
    counts += _VISUAL_SAMPLES * smoothing * pooled / pooled.sum(axis=2, keepdims=True)
    false, true = counts / counts.sum(axis=2, keepdims=True)
    return edges, true / false


def _spatial_table(
    counts: np.ndarray, statistics: core.ContextStatistics, smoothing: float
) -> np.ndarray:
    """P(a, b, sc) = P(a, b) P(sc | a, b). The prior, which is co-occurrence, counts both sets."""
    both = statistics.pair_counts
    first, second = both.sum(axis=1, keepdims=True) - both, both.sum(axis=0) - both
    cases = np.stack([both.sum() - first - second - both, second, first, both], axis=2).reshape(
        -1, 4
    )
    prior = cases + counts.sum(axis=1) + _PRIOR_SAMPLES * smoothing
    pooled = counts.sum(axis=0) + 1
    likelihood = counts + _SPATIAL_SAMPLES * smoothing * pooled / pooled.sum(axis=0)
    return prior[:, None] * likelihood / likelihood.sum(axis=1, keepdims=True)


@core.kernel
def _count(ends: np.ndarray, spatial: np.ndarray, classes: int, counts: np.ndarray) -> None:
    """Every pair of known regions is a sample for every network."""
    for e in range(len(ends)):
        if ends[e, 0] >= 0 and ends[e, 1] >= 0:
            for k in range(classes):
                for j in range(classes):
                    case = 2 * (k == ends[e, 0]) + (j == ends[e, 1])
                    counts[k * classes + j, spatial[e, k * classes + j], case] += 1
