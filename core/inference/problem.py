"""The labelling problem that every solver takes: unary and pairwise potentials."""

from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from core.data import Labelling
from core.errors import DataError
from core.limits import MAX_PAIRED_REGIONS, MAX_TABLE_ENTRIES
from core.runtime.kernels import Floats, Ints, kernel


def max_paired_regions(class_count: int) -> int:
    """Return how many regions a refiner can take if it keeps a (K, K) table for every pair."""
    return min(MAX_PAIRED_REGIONS, int(np.sqrt(MAX_TABLE_ENTRIES) / class_count))


def _floats(array: Any) -> np.ndarray:
    return np.require(array, np.float64, ["C", "W"])


def _pairs(array: Any) -> np.ndarray:
    return np.array(array, np.int64, order="C").reshape(-1, 2)


@attrs.frozen(eq=False)
class Solution:
    """(N,) labels, their value, and an upper bound on the optimum (infinite if none is known)."""

    labels: np.ndarray
    value: float
    bound: float = float("inf")

    @property
    def proven(self) -> bool:
        return self.bound <= self.value


@attrs.frozen(eq=False)
class PairwiseProblem:
    """Maximise the sum of `unary[n, x[n]]` and, for `pairs[e] = (n, m)`, `pairwise[e, x[n], x[m]]`.

    A pair may appear several times, and in both orders. Raises `DataError` if the shapes
    disagree, a pair does not join two different regions, or a potential is not finite.
    """

    unary: np.ndarray = attrs.field(converter=_floats)  # (N, K)
    pairs: np.ndarray = attrs.field(converter=_pairs)  # (E, 2)
    pairwise: np.ndarray = attrs.field(converter=_floats)  # (E, K, K)

    def __attrs_post_init__(self) -> None:
        if self.unary.ndim != 2 or self.unary.size == 0:
            raise DataError(f"unary must have shape (N, K), not {self.unary.shape}.")
        count, classes = self.unary.shape
        shape = (len(self.pairs), classes, classes)
        if self.pairwise.size == len(self.pairs) == 0:
            object.__setattr__(self, "pairwise", np.zeros(shape))
        if self.pairwise.shape != shape:
            raise DataError(f"pairwise must have shape {shape}, not {self.pairwise.shape}.")
        if not _joins_two_regions(self.pairs, count):
            raise DataError(f"Each pair must join two different regions from 0 to {count - 1}.")
        if not (np.isfinite(self.unary).all() and np.isfinite(self.pairwise).all()):
            raise DataError("Potentials must be finite: forbid a label with a large penalty.")

    def value(self, labels: np.ndarray) -> float:
        """Return the objective of (N,) labels. Raises `DataError` if they are invalid."""
        return value_of(self.unary, self.pairs, self.pairwise, self.checked(labels))

    def checked(self, labels: np.ndarray) -> np.ndarray:
        """Copy (N,) or (S, N) labels to int64. Raises `DataError` for a wrong length or class."""
        labels = np.array(labels, np.int64, order="C")
        count, classes = self.unary.shape
        if labels.shape[-1:] != (count,) or labels.min() < 0 or labels.max() >= classes:
            raise DataError(f"A labelling is {count} integers from 0 to {classes - 1}.")
        return labels

    def merged(self) -> "PairwiseProblem":
        """Return the same problem with one table for each unordered pair."""
        pairs, tables = merge_tables(self.pairs, self.pairwise, len(self.unary))
        return PairwiseProblem(self.unary, pairs, tables)

    def explain(
        self,
        solution: Solution,
        visual: np.ndarray,
        terms: Mapping[str, np.ndarray] | None = None,
    ) -> Labelling:
        """Return the solution as a `Labelling` that explains each change from (N,) `visual`.

        `terms` names the parts that add up to the potentials, each (N, K) or (E, K, K).
        """
        labels = solution.labels
        first, second = self.pairs.T
        regions, edges = np.arange(len(labels)), np.arange(len(first))
        pairs = np.concatenate([self.pairs, self.pairs[:, ::-1]])
        changed = (labels != visual)[pairs[:, 0]]
        region_terms, edge_terms = {}, {}
        for name, table in (terms or {"visual": self.unary, "context": self.pairwise}).items():
            if table.ndim == 2:
                region_terms[name] = table[regions, labels] - table[regions, visual]
                continue
            chosen = table[edges, labels[first], labels[second]]
            on_first = chosen - table[edges, visual[first], labels[second]]
            on_second = chosen - table[edges, labels[first], visual[second]]
            edge_terms[name] = np.concatenate([on_first, on_second])[changed]
            region_terms[name] = np.bincount(pairs[changed, 0], edge_terms[name], len(labels))
        bound = solution.bound if np.isfinite(solution.bound) else None
        explanation = region_terms, pairs[changed], edge_terms
        return Labelling(labels, None, solution.value, bound, *explanation)


@kernel
def _joins_two_regions(pairs: Ints, count: int) -> bool:
    """Compiled, because tuning builds many small problems."""
    for first, second in pairs:
        if first == second or min(first, second) < 0 or max(first, second) >= count:
            return False
    return True


@kernel
def value_of(unary: Floats, pairs: Ints, tables: Floats, labels: Ints) -> float:
    """`PairwiseProblem.value` for kernels: the same arrays and (N,) labels, but no checks."""
    total = 0.0
    for n in range(len(unary)):
        total += unary[n, labels[n]]
    for e in range(len(pairs)):
        total += tables[e, labels[pairs[e, 0]], labels[pairs[e, 1]]]
    return total


@kernel
def incidence(pairs: Ints, count: int) -> tuple[Ints, Ints]:
    """Region n's edges are `ends[offsets[n]:offsets[n + 1]]`, each as 2 * edge + n's side."""
    flat = pairs.ravel()
    offsets = np.zeros(count + 2, np.int64)
    for region in flat:
        offsets[region + 2] += 1
    for n in range(count):
        offsets[n + 2] += offsets[n + 1]
    ends = np.empty(len(flat), np.int64)
    for end in range(len(flat)):
        ends[offsets[flat[end] + 1]] = end
        offsets[flat[end] + 1] += 1
    return offsets, ends


@kernel
def merge_tables(pairs: Ints, tables: Floats, count: int) -> tuple[Ints, Floats]:
    """Sum the tables of each unordered pair of regions, with the lower region first."""
    offsets, ends = incidence(pairs, count)
    merged_pairs = np.empty_like(pairs)
    target = np.empty(len(pairs), np.int64)
    latest = np.full(count, -1)  # the newest merged pair that ends at each region
    size = 0
    for n in range(count):
        for end in ends[offsets[n] : offsets[n + 1]]:
            m = pairs[end >> 1, 1 - (end & 1)]
            if m > n:
                if latest[m] < 0 or merged_pairs[latest[m], 0] != n:
                    latest[m] = size
                    merged_pairs[size, 0], merged_pairs[size, 1] = n, m
                    size += 1
                target[end >> 1] = latest[m]
    classes = tables.shape[1]
    merged = np.zeros((size, classes, classes))
    for e in range(len(pairs)):
        into, table, forward = merged[target[e]], tables[e], pairs[e, 0] < pairs[e, 1]
        for k in range(classes):
            for j in range(classes):
                into[k, j] += table[k, j] if forward else table[j, k]
    return merged_pairs[:size], merged
