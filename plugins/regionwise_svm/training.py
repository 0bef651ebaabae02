"""Fitting SVMs with scikit-learn, and keeping only their kernel weights and biases."""

from collections.abc import Callable

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.svm import SVC, LinearSVC

import core

_CERTAIN = 10.0  # the margin of a class that no row has, or that every row has
_RIDGE = 1e-6  # relative to the largest row sum, which bounds the largest eigenvalue
Machine = tuple[np.ndarray, float]


def exact(kernel: np.ndarray, labels: np.ndarray, c: float) -> tuple[np.ndarray, np.ndarray]:
    """Return (N, K) weights and (K,) biases, given the (N, N) kernel matrix."""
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
    """Fit linear SVMs on the Nystroem embedding, at a cost linear in the number of rows.

    Takes (N, S) and (S, S) kernel matrices, and returns (S, K) weights and (K,) biases.
    """
    size = len(among_landmarks)
    # Without a ridge, similar landmarks get huge weights that magnify float32 rounding errors.
    ridge = _RIDGE * among_landmarks.sum(axis=1).max() * np.eye(size)
    nystroem = Nystroem("precomputed", n_components=size, random_state=0)
    embedded = nystroem.fit(among_landmarks + ridge).transform(to_landmarks.astype(float))
    centre = embedded.mean(axis=0)
    embedded -= centre

    def machine(positive: np.ndarray) -> Machine:
        # The dual solver is not repeatable here: liblinear's threads share one random generator.
        svc = LinearSVC(C=c / 4, dual=False, tol=1e-2, intercept_scaling=3).fit(embedded, positive)
        return svc.coef_[0] @ nystroem.normalization_, svc.intercept_[0] - centre @ svc.coef_[0]

    return _one_against_all(machine, labels, size)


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
