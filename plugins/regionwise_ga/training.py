"""Learning the Bayesian networks' tables by counting on the second training set."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

import core
from regionwise_ga import GeneticAlgorithm
from regionwise_ga.constraints import Constraints
from regionwise_ga.evolution import constant_labellings
from regionwise_ga.networks import Networks, score_levels

_QUANTILE_ENTRIES = 2_000_000  # most (region pair, network) values used to find Y's quantiles
_COUNTED_ENTRIES = 2_000_000_000  # most (region pair, network) samples counted
_FOLDS = 3
_NO_FOLD = -1
# Pseudo-counts that one unit of smoothing adds to each table.
_VISUAL_SAMPLES, _SPATIAL_SAMPLES, _PRIOR_SAMPLES = 12, 10, 0.1


def train(
    statistics: core.ContextStatistics,
    tuning: Sequence[core.LabelledScene],
    options: GeneticAlgorithm,
) -> Networks:
    """Choose `levels` and `smoothing` by cross-validation, then count on all the scenes."""
    scenes = core.affordable(tuning, _COUNTED_ENTRIES) or [tuning[0]]
    constraints = _learn_constraints(statistics, scenes, options)

    fold_of = _folds(scenes)
    counts = np.zeros((_FOLDS, statistics.pair_counts.size, options.spatial_levels, 4))
    spatial_levels = core.parallel_map(lambda scene: constraints.levels(scene.relations), scenes)
    for scene, spatial in zip(scenes, spatial_levels):
        pair_classes = scene.truth[scene.relations.pairs]
        _count(pair_classes, spatial, scene.class_count, counts[fold_of[scene]])
    scores = np.concatenate([scene.scores for scene in scenes])
    truth = np.concatenate([scene.truth for scene in scenes])
    region_folds = np.concatenate([np.full(len(scene.truth), fold_of[scene]) for scene in scenes])

    @cache
    def networks(held_out: int, levels: int, smoothing: float) -> Networks:
        rows = (truth >= 0) & (region_folds != held_out)
        edges, evidence = _visual_tables(scores, truth, rows, levels, smoothing)
        counted = counts[np.arange(_FOLDS) != held_out].sum(axis=0)
        joint = _spatial_table(counted, statistics, smoothing)
        return Networks(constraints, edges, evidence, joint)

    def labeller(scene: core.LabelledScene) -> Callable[..., np.ndarray]:
        spatial = constraints.levels(scene.relations)
        starts = constant_labellings(*scene.scores.shape)

        def label(levels: int, smoothing: float) -> np.ndarray:
            # Without holding out the scene's fold, the largest `levels` would always win.
            problem = networks(fold_of[scene], levels, smoothing).problem(scene, spatial)
            return core.icm(problem, starts).labels

        return label

    chosen = core.tune({"levels": options.levels, "smoothing": options.smoothing}, labeller, scenes)
    return networks(_NO_FOLD, **chosen)


def _folds(scenes: Sequence[core.LabelledScene]) -> dict[core.LabelledScene, int]:
    """Assign whole groups to the folds in turn.

    With fewer groups than folds, some folds stay empty. A single group leaves nothing to count
    when it is held out, so all values of `levels` tie and the first is chosen.
    """
    numbers: dict[str | int, int] = {}
    fold_of = {}
    for index, scene in enumerate(scenes):
        group = index if scene.group is None else scene.group
        fold_of[scene] = numbers.setdefault(group, len(numbers)) % _FOLDS
    return fold_of


def _learn_constraints(
    statistics: core.ContextStatistics,
    scenes: Sequence[core.LabelledScene],
    options: GeneticAlgorithm,
) -> Constraints:
    examples = [scene.relations.degrees for scene in scenes]
    examples.append(np.zeros((1, len(statistics.names))))  # in case no scene has two regions
    degrees = np.random.default_rng(0).permutation(np.concatenate(examples))
    sample = degrees[: max(100, _QUANTILE_ENTRIES // statistics.pair_counts.size)]
    return Constraints.learn(statistics, options.ridge, sample, options.spatial_levels)


def _visual_tables(
    scores: np.ndarray, truth: np.ndarray, rows: np.ndarray, levels: int, smoothing: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return quantile bin edges for each class's score, and each bin's likelihood ratio."""
    classes = np.arange(scores.shape[1])
    edges = np.quantile(scores, np.arange(1, levels) / levels, axis=0).T
    counts = np.zeros((2, len(classes), levels))
    is_true = (truth[rows, None] == classes).astype(int)
    np.add.at(counts, (is_true, classes, score_levels(scores[rows], edges)), 1)
    # Smoothing towards the counts of all classes keeps a rare class's ratios reasonable.
    pooled = counts.sum(axis=1, keepdims=True) + 0.5
    counts += _VISUAL_SAMPLES * smoothing * pooled / pooled.sum(axis=2, keepdims=True)
    false, true = counts / counts.sum(axis=2, keepdims=True)
    return edges, true / false


def _spatial_table(
    counts: np.ndarray, statistics: core.ContextStatistics, smoothing: float
) -> np.ndarray:
    """P(a, b, sc) = P(a, b) P(sc | a, b). The prior P(a, b) uses both training sets."""
    both = statistics.pair_counts
    first, second = both.sum(axis=1, keepdims=True) - both, both.sum(axis=0) - both
    neither = both.sum() - first - second - both
    cases = np.stack([neither, second, first, both], axis=2).reshape(-1, 4)
    prior = cases + counts.sum(axis=1) + _PRIOR_SAMPLES * smoothing
    pooled = counts.sum(axis=0) + 1
    likelihood = counts + _SPATIAL_SAMPLES * smoothing * pooled / pooled.sum(axis=0)
    return prior[:, None] * likelihood / likelihood.sum(axis=1, keepdims=True)


@core.kernel
def _count(ends: np.ndarray, spatial: np.ndarray, classes: int, counts: np.ndarray) -> None:
    """Add each pair of labelled regions to `counts`, as one sample for every network."""
    for e in range(len(ends)):
        if ends[e, 0] >= 0 and ends[e, 1] >= 0:
            for k in range(classes):
                for j in range(classes):
                    case = 2 * (k == ends[e, 0]) + (j == ends[e, 1])
                    counts[k * classes + j, spatial[e, k * classes + j], case] += 1
