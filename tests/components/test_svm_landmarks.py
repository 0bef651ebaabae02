"""The SVM's approximate path, for many training rows."""

import numpy as np
import pytest

import core


def test_similar_landmarks_do_not_magnify_rounding_errors():
    features = np.random.default_rng(0).standard_t(4, size=(900, 2)).astype(np.float32)
    labels = (np.sin(2 * features[:, 0]) + 0.3 * features[:, 1] > 0).astype(int)
    svm = core.create("classifier", "svm", exact_rows=1, landmarks=300).fit(features, labels)
    scores = svm.scores(features)
    assert (scores.argmax(axis=1) == labels).mean() > 0.9
    one_by_one = np.concatenate([svm.scores(row[None]) for row in features])
    assert one_by_one == pytest.approx(scores, abs=1e-4)
