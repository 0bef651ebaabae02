"""Iterated conditional modes: give each region in turn its best label, until none changes."""

import numpy as np

from core.inference.problem import PairwiseProblem, Solution, incidence, value_of
from core.runtime.kernels import Floats, Ints, kernel

_MAX_SWEEPS = 100  # rounding could otherwise swap two tied labels for ever


def icm(problem: PairwiseProblem, starts: np.ndarray | None = None) -> Solution:
    """Return the best local optimum reached from one (N,) or several (S, N) labellings.

    The default start is each region's best unary label. Raises `DataError` for an invalid start.
    """
    labels, values = _climbed(problem, problem.unary.argmax(axis=1) if starts is None else starts)
    return Solution(labels[values.argmax()], float(values.max()))


def local_optima(problem: PairwiseProblem, starts: np.ndarray) -> np.ndarray:
    """Return the (S, N) local optima of (S, N) starts, best first. Errors are as for `icm`."""
    labels, values = _climbed(problem, starts)
    return labels[np.argsort(-values, kind="stable")]


def _climbed(problem: PairwiseProblem, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = problem.checked(np.atleast_2d(starts))
    return labels, _climb_each(problem.unary, problem.pairs, problem.pairwise, labels)


@kernel
def _climb_each(unary: Floats, pairs: Ints, tables: Floats, starts: Ints) -> Floats:
    offsets, ends = incidence(pairs, len(unary))
    values = np.empty(len(starts))
    for index in range(len(starts)):
        values[index] = climb(unary, pairs, tables, offsets, ends, starts[index])
    return values


@kernel
def climb(
    unary: Floats, pairs: Ints, tables: Floats, offsets: Ints, ends: Ints, labels: Ints
) -> float:
    """Improve `labels` in place, and return their value."""
    count, classes = unary.shape
    field = np.empty(classes)
    settled = 0
    for step in range(_MAX_SWEEPS * count):
        n = step % count
        for k in range(classes):
            field[k] = unary[n, k]
        for at in range(offsets[n], offsets[n + 1]):
            e, side = ends[at] >> 1, ends[at] & 1
            other = labels[pairs[e, 1 - side]]
            if side:
                for k in range(classes):
                    field[k] += tables[e, other, k]
            else:
                for k in range(classes):
                    field[k] += tables[e, k, other]
        settled += 1
        for k in range(classes):
            if field[k] > field[labels[n]]:
                labels[n], settled = k, 1
        if settled == count:
            break
    return value_of(unary, pairs, tables, labels)
