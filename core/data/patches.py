"""The connected patches of a map, found on its runs."""

import numpy as np

from core.data.runs import Runs
from core.runtime.kernels import Ints, kernel


def patches(labels: Runs) -> tuple[Runs, np.ndarray]:
    """Number the 8-connected patches of one value. Negative values get the number -1.

    Returns the numbers, on the merged runs of `labels`, and the (N,) value of each patch.
    """
    labels = labels.merged()
    pairs = contacts(labels, corners=True)
    numbers = components(pairs, labels.values.astype(np.int32))
    values = np.empty(numbers.max() + 2, np.int64)
    values[numbers] = labels.values
    return labels.with_values(numbers), values[:-1]


def contacts(runs: Runs, corners: bool) -> np.ndarray:
    """(P, 2) indices of runs that share a pixel's edge or, with `corners`, just a corner."""
    return _contacts(np.append(runs.starts, np.int32(runs.size)), runs.shape[1], int(corners))


@kernel
def _contacts(starts: Ints, width: int, reach: int) -> Ints:
    pairs, count, above = np.empty((5 * len(starts), 2), np.int32), 0, 0
    for run in range(len(starts) - 1):
        row = starts[run] - starts[run] % width  # its first pixel
        if starts[run] > row:
            pairs[count, 0], pairs[count, 1] = run - 1, run
            count += 1
        if row:
            first = max(starts[run] - reach, row) - width
            end = min(starts[run + 1] + reach, row + width) - width
            while starts[above + 1] <= first:
                above += 1
            other = above
            while starts[other] < end:
                pairs[count, 0], pairs[count, 1] = other, run
                count, other = count + 1, other + 1
    return pairs[:count]


@kernel
def components(pairs: Ints, values: Ints) -> Ints:
    """Join the (P, 2) pairs of equal value, and number the groups in order. Below 0 gives -1."""
    parent = np.arange(len(values))
    for at in range(len(pairs)):
        first, second = pairs[at, 0], pairs[at, 1]
        if values[first] == values[second]:
            while parent[first] != parent[second]:  # Rem's union-find, with splicing
                if parent[first] < parent[second]:
                    first, second = second, first
                above, parent[first] = parent[first], parent[second]
                first = above
    numbers, count = np.full(len(values), -1, np.int32), 0
    for node in range(len(values)):
        if values[node] >= 0:
            numbers[node] = count if parent[node] == node else numbers[parent[node]]
            count += parent[node] == node
    return numbers
