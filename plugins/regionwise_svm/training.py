"""Fitting with scikit-learn, down to plain weights on kernel values and biases."""

from collections.abc import Callable

import numpy as np
from sklearn.svm import SVC, LinearSVC

import core

_CERTAIN = 10.0  # the margin of a class that no row has, or that every row has
Machine = tuple[np.ndarray, float]


def exact(kernel: np.ndarray, labels: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
    kernel = kernel.astype(float)

    def machine(positive: np.ndarray) -> Machine:
        svc = SVC(C=c, kernel="precomputed").fit(kernel, positive)
        weights = np.zeros(len(kernel))
        weights[svc.support_] = svc.dual_coef_[0]
        return weights, svc.intercept_[0]

    return _one_against_all(machine, labels, len(kernel))


def approximate(
    to_landmarks: np.ndarray, among_landmarks: np.ndarray, labels: np.ndarray, c: float
) -> tuple[np.ndarray, np.ndarray]:
    """Linear machines on the Nystroem embedding, whose cost is linear in the rows."""
    values, vectors = np.linalg.eigh(among_landmarks.astype(float))
    kept = values > 1e-6 * values[-1]
    embedding = vectors[:, kept] / np.sqrt(values[kept])
    rows = to_landmarks @ embedding
    centre = rows.mean(axis=0)
    rows -= centre

    def machine(positive: np.ndarray) -> Machine:
        # The primal solver draws no random numbers, which liblinear would share between threads.
        svc = LinearSVC(C=c / 4, dual=False, tol=1e-2, intercept_scaling=3).fit(rows, positive)
        return embedding @ svc.coef_[0], svc.intercept_[0] - centre @ svc.coef_[0]

    return _one_against_all(machine, labels, len(among_landmarks))


def _one_against_all(
    machine: Callable[[np.ndarray], Machine], labels: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    def fit(label: int) -> Machine:
        positive = labels == label
        if positive.all() or not positive.any():
            return np.zeros(size), _CERTAIN if positive.any() else -_CERTAIN
        return machine(positive)

    weights, biases = zip(*core.parallel_map(fit, range(labels.max() + 1), "svm"))
    return np.stack(weights, axis=1), np.array(biases)
