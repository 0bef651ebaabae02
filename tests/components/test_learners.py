import attrs
import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.svm import SVC

import core
from core.testing import scenes
from regionwise_mlp import network


def blobs(count, seed):
    """Classes 0, 1 and 3, on features whose scales differ a thousandfold."""
    rng = np.random.default_rng(seed)
    labels = rng.choice([0, 1, 3], count)
    values = 4 * np.eye(6)[labels] + rng.normal(size=(count, 6))
    return np.float32(values * [1, 3, 1, 1, 1000, 1] + 50), labels


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("svm", {}),
        ("svm", {"exact_rows": 50, "landmarks": 60}),
        ("rf", {}),
        ("logitboost", {}),
        ("mlp", {}),
    ],
)
def test_classifiers_learn_and_keep_their_columns(name, parameters):
    classifier = core.create("classifier", name, **parameters).fit(*blobs(300, 0))
    features, labels = blobs(200, 1)
    scores = classifier.scores(features)
    assert scores.shape == (200, 4)
    assert (scores.argmax(axis=1) == labels).mean() > 0.93
    assert scores[:, 2].mean() < 0.05


@pytest.mark.parametrize("name", ["svm", "rf", "logitboost", "mlp"])
def test_classifiers_take_one_class_and_constant_features(name):
    features = np.ones((3, 4), np.float32)
    scores = core.create("classifier", name).fit(features, np.array([1, 1, 1])).scores(features)
    assert scores.argmax(axis=1).tolist() == [1, 1, 1]


def test_plain_arrays_predict_as_scikit_learn_does():
    (features, labels), (test, _) = blobs(120, 0), blobs(40, 1)
    svm = core.create("classifier", "svm").fit(features, labels)
    machine = SVC(C=svm.c, gamma=svm.gamma / 2).fit(svm.scaling.apply(features), labels == 1)
    margins = machine.decision_function(svm.scaling.apply(test))
    assert svm.scores(test)[:, 1] == pytest.approx(1 / (1 + np.exp(-svm.slope * margins)), abs=5e-3)

    from regionwise_rf.growing import new_forest

    rf = core.create("classifier", "rf", trees=9).fit(features, labels)
    forest = new_forest(rf, 1, len(labels)).fit(features, labels == 1)
    assert isinstance(forest, RandomForestClassifier)
    assert rf.scores(test)[:, 1] == pytest.approx(forest.predict_proba(test)[:, 1])


def test_the_mlp_gradient_matches_finite_differences():
    rng = np.random.default_rng(0)
    shapes = {"first": (5, 7), "first_bias": 7, "codes": (7, 64, 3), "last": (3, 4), "last_bias": 4}
    weights = {name: np.float32(rng.normal(0, 0.4, shape)) for name, shape in shapes.items()}
    cells = core.TokenFeatures.sample(
        np.float32(rng.normal(size=(2, 3, 5))), rng.random((30, 2)) * 2, np.zeros((30, 0))
    )
    places = network.inputs_of(cells).places
    inputs, labels = (cells.tokens, cells.index, places), rng.integers(4, size=30)
    slopes = network.gradients(weights, *inputs, labels, np.ones(30, np.float32))

    def loss(changed):
        return -np.log(network.forward(weights | changed, *inputs)[2][np.arange(30), labels]).sum()

    for name, array in weights.items():
        step = np.float32(1e-3 * rng.normal(size=array.shape))
        change = (loss({name: array + step}) - loss({name: array - step})) / 2
        assert change == pytest.approx((slopes[name] * step).sum(), rel=0.05, abs=1e-4)


def test_the_mlp_sees_inside_a_token():
    def cells(seed):
        sides = np.random.default_rng(seed).integers(2, size=(12, 12))
        positions = (np.indices((48, 48)).reshape(2, -1).T + 0.5) / 4
        labels = sides[tuple(positions.astype(int).T)] ^ (positions[:, 1] % 1 > 0.5)
        return core.TokenFeatures.sample(
            np.eye(2, dtype=np.float32)[sides], positions, positions[:, :0]
        ), labels

    mlp = core.create("classifier", "mlp", hidden=16, dropout=0, steps=(150, 150)).fit(*cells(0))
    features, labels = cells(1)
    assert (mlp.scores(features).argmax(axis=1) == labels).mean() > 0.97


def accuracy(label, test):
    return np.mean(
        np.concatenate([(label(scene) == scene.truth)[scene.truth >= 0] for scene in test])
    )


@pytest.mark.parametrize(
    ("name", "least"), [("ga", 0.04), ("bip", 0.02), ("ebm", 0.005), ("crf", 0.08)]
)
def test_refiners_use_the_order_of_the_bands(name, least):
    refiner, test = core.create("refiner", name).fit(scenes(80, 0), scenes(80, 1)), scenes(200, 2)
    assert (
        accuracy(lambda scene: refiner.refine(scene).labels, test)
        > accuracy(lambda scene: scene.visual, test) + least
    )


def test_the_crf_leaves_perfect_scores_alone():
    perfect = [
        attrs.evolve(scene, scores=np.eye(4)[scene.truth] * 0.9 + 0.025) for scene in scenes(30)
    ]
    crf = core.create("refiner", "crf").fit(perfect[:15], perfect[15:])
    assert crf.learned_steps == []
    assert np.array_equal(crf.refine(perfect[0]).labels, perfect[0].visual)


def test_the_crf_terms_add_up_to_its_log_odds():
    crf, changes = core.create("refiner", "crf").fit(scenes(60, 0), scenes(60, 1)), 0
    for scene in scenes(10, 2):
        labelling, rows = crf.refine(scene), np.arange(6)
        logs = np.log(labelling.probabilities)
        odds = logs[rows, labelling.labels] - logs[rows, scene.visual]
        assert sum(labelling.region_terms.values()) == pytest.approx(odds, abs=1e-3)
        by_edge = np.bincount(labelling.pairs[:, 0], labelling.edge_terms["direction"], 6)
        assert by_edge == pytest.approx(labelling.region_terms["direction"], abs=1e-3)
        assert labelling.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
        changes += (odds > 0).sum()
    assert changes
    assert {
        "direction",
        "co-occurrence",
        "adjacency",
        "appearance",
    } <= labelling.region_terms.keys()
