"""The paper's equations, each against a literal transcription."""

import itertools

import attrs
import numpy as np
import pytest

import core
from core.testing import scenes as banded_scenes
from helpers import random_regions
from regionwise_bip import support_and_confidence


@pytest.fixture(scope="module")
def scenes():
    fuzzy, made = core.create("relations", "fuzzy"), []
    for seed, scene in enumerate(banded_scenes(30, regions=5, classes=(0, 1, 2))):
        regions = random_regions(seed, 5)
        if len(regions) == 5:
            made.append(attrs.evolve(scene, regions=regions, relations=fuzzy.relate(regions)))
    return made


def relations_of(scenes, first=None, second=None):
    return np.array(
        [
            degrees
            for scene in scenes
            for (k, j), degrees in zip(scene.truth[scene.relations.pairs], scene.relations.degrees)
            if min(k, j) >= 0 and first in (None, k) and second in (None, j)
        ],
        float,
    )


def test_statistics_follow_equations_1_2_and_6(scenes):
    statistics, traces = core.ContextStatistics.learn(scenes), np.zeros((3, 3))
    for k, j in np.ndindex(3, 3):
        sample = relations_of(scenes, k, j)
        assert statistics.mean[k, j] == pytest.approx(sample.mean(axis=0))
        assert statistics.covariance[k, j] == pytest.approx(np.cov(sample.T, bias=True), abs=1e-7)
        assert statistics.cooccurrence[k, j] == len(sample) / len(relations_of(scenes))
        traces[k, j] = sample.var(axis=0).sum()
    factor = statistics.spatial_context_factor
    assert factor[:3] == pytest.approx((traces.sum(axis=0) + traces.sum(axis=1)) / 6, abs=1e-6)
    assert np.isnan(factor[3])


def test_unseen_pairs_and_singular_covariances_stay_usable(scenes):
    statistics = core.ContextStatistics.learn(scenes)
    assert np.linalg.matrix_rank(statistics.covariance[0, 1], 1e-6) < 8
    assert np.linalg.eigvalsh(statistics.regular_covariance()).min() > 5e-4
    assert statistics.mean[3, 0] == pytest.approx(relations_of(scenes).mean(axis=0))


def test_bip_follows_equation_4(scenes):
    support, confidence = support_and_confidence(core.ContextStatistics.learn(scenes).sums)
    both, first, second, own = (
        relations_of(scenes, *pair).sum(axis=0) for pair in [(0, 1), (0, None), (None, 0), (0, 0)]
    )
    assert support[0, 1] == pytest.approx(both / (first + second - own))
    assert confidence[0, 1] == pytest.approx(both / relations_of(scenes, None, 1).sum(axis=0))

    bip = core.create("refiner", "bip", support=0.1, confidence=0.2).fit(scenes, scenes)
    scene, labels = scenes[0], np.array([0, 2, 1, 1, 0])
    expected = sum(
        min(scene.scores[n, labels[n]], scene.scores[m, labels[m]])
        * degrees
        @ ((support > 0.1) & (confidence > 0.2))[labels[n], labels[m]]
        for (n, m), degrees in zip(scene.relations.pairs, scene.relations.degrees)
    )
    assert bip.problem(scene).value(labels) == pytest.approx(expected, abs=1e-5)


def test_bip_keeps_the_visual_labels_where_nothing_is_allowed(scenes):
    bip = core.create("refiner", "bip", support=1).fit(scenes, scenes)
    assert all((bip.refine(scene).labels == scene.visual).all() for scene in scenes)


def test_ebm_follows_equation_5(scenes):
    statistics, scene = core.ContextStatistics.learn(scenes), scenes[1]
    ebm = core.create("refiner", "ebm", beta=2, delta=0.3, mu=0.7, nu=0.2).fit(scenes, scenes)
    labelling = ebm.refine(scene)
    labels, h = labelling.labels, scene.scores
    expected = sum(2 * h[n, k] + 0.3 * statistics.frequency[k] for n, k in enumerate(labels))
    for (n, m), degrees in zip(scene.relations.pairs, scene.relations.degrees):
        k, j = labels[n], labels[m]
        phi = 1 - np.linalg.norm(statistics.mean[k, j] - degrees) / np.sqrt(8)
        expected += 0.7 * statistics.cooccurrence[k, j] * h[m, j] + 0.2 * phi
    assert labelling.value == pytest.approx(expected)


def test_ga_follows_the_mahalanobis_factor_and_equation_3(scenes):
    statistics, scene = core.ContextStatistics.learn(scenes), scenes[2]
    ga = core.create("refiner", "ga").fit(scenes, scenes)
    networks, labels, values = ga.networks, np.array([0, 1, 2, 1, 3]), []
    factors = networks.constraints.factor(scene.relations.degrees)
    levels = networks.constraints.levels(scene.relations)
    for e, (n, m) in enumerate(scene.relations.pairs):
        k, j = labels[n], labels[m]
        p = scene.relations.degrees[e] - statistics.mean[k, j]
        distance = np.sqrt(p @ np.linalg.solve(statistics.regular_covariance()[k, j], p))
        assert factors[e, 4 * k + j] == pytest.approx(1 / (1 + distance), abs=1e-4)
        first, second = (
            networks.evidence[c, (scene.scores[r, c] > networks.edges[c]).sum()]
            for r, c in ((n, k), (m, j))
        )
        joint = [
            networks.joint[4 * k + j, levels[e, 4 * k + j], 2 * a + b] * first**a * second**b
            for a, b in itertools.product((0, 1), repeat=2)
        ]
        values.append(joint[3] / sum(joint))
    assert ga.problem(scene).value(labels) == pytest.approx(np.mean(values), abs=1e-7)


def test_tuning_picks_the_best_point_and_the_first_of_equals(scenes):
    def labeller(scene):
        return lambda right, other: scene.truth.clip(0) if right else scene.visual

    grid = {"right": [False, True], "other": [7, 8]}
    assert core.tune(grid, labeller, scenes) == {"right": True, "other": 7}
