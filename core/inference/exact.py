"""The exact solver: branch and bound over the dual of the LP relaxation.

Block-coordinate ascent (MPLP++, Tourani et al., ECCV 2018) moves each table's mass into the
regions' beliefs. After a sweep no table has a positive entry left, so the sum of the best beliefs
is an upper bound. A label whose belief is too far below its region's best can be pruned.

Region n's remaining labels are `remaining[n, :counts[n]]`. Pruning swaps a label to just after
that prefix, so restoring `counts` is enough to undo a branch.
"""

import numpy as np

from core.inference.icm import climb, icm
from core.inference.problem import PairwiseProblem, Solution, incidence, merge_tables
from core.inference.program import solve_program
from core.runtime.kernels import Floats, Ints, fast_kernel, kernel

_TOLERANCE = 1e-10  # of the values' scale
_MAX_SWEEPS = 200  # at one node
_SLOW = 0.03  # branch once a sweep closes less than this share of the gap
_LOWEST = -1e300
_WORK_PER_NODE = 200_000  # table entries: a node of a large problem counts as several
_LARGEST_HANDOVER = 5_000  # variables; a node limit cannot bound the time of a larger program


def solve(
    problem: PairwiseProblem,
    *,
    solver: str = "auto",
    nodes: int = 2_000,
    start: np.ndarray | None = None,
    hand_over: bool = True,
) -> Solution:
    """Maximise a problem, and prove the optimum if `nodes` search nodes are enough.

    `auto` is our own branch and bound. With `hand_over`, python-mip continues what that leaves
    unproven. `cbc` uses python-mip alone, and any other name is a Pyomo solver.
    The result is never worse than the (N,) labels `start`, and `bound` equals `value` once it is
    proven. Raises `DataError` for an invalid `start`, and `ConfigError` for an unusable solver.
    """
    labels = problem.checked(problem.unary.argmax(axis=1) if start is None else start)
    bound, usable = np.inf, np.ones(problem.unary.shape, bool)
    if solver == "auto":
        value, bound, usable = _branch_and_bound(
            problem.unary, problem.pairs, problem.pairwise, labels, nodes, nodes * _WORK_PER_NODE
        )
        if bound <= value or not hand_over:
            return Solution(labels, value, bound)
    problem = problem.merged()
    variables = usable.sum(axis=1)[problem.pairs].prod(axis=1).sum()
    if solver == "auto" and variables > _LARGEST_HANDOVER:
        return Solution(labels, value, bound)
    found, proven = solve_program(problem, usable, "cbc" if solver == "auto" else solver, nodes)
    # ICM settles differences below the solver's tolerance, such as a tie-break.
    best = icm(problem, labels if found is None else np.stack([labels, found]))
    return Solution(best.labels, best.value, max(best.value, min(bound, proven)))


@kernel
def _branch_and_bound(
    unary: Floats, pairs: Ints, tables: Floats, best: Ints, nodes: int, work: int
) -> tuple[float, float, np.ndarray]:
    """Improve `best` in place, within a budget of `nodes` and of `work` in table entries read.

    Returns its value, a bound, and an (N, K) mask of the labels that a better labelling could use.
    """
    count, classes = unary.shape
    pairs, tables = merge_tables(pairs, tables, count)
    offsets, ends = incidence(pairs, count)
    value = climb(unary, pairs, tables, offsets, ends, best)

    beliefs, messages = unary.copy(), np.zeros((len(pairs), 2, classes))
    remaining = np.empty((count, classes), np.int64)
    for n in range(count):
        for k in range(classes):
            remaining[n, k] = k
    counts = np.full(count, classes)
    rounded, tried = np.empty(count, np.int64), np.full(count, -1)
    saved, chosen = np.empty((count + 1, count), np.int64), np.empty((count + 1, 2), np.int64)
    usable = np.ones((count, classes), np.bool_)
    root_bound, depth = np.inf, 0

    for node in range(max(nodes, 1)):
        bound, closed = np.inf, False
        for sweep in range(_MAX_SWEEPS):
            work -= _sweep(pairs, tables, beliefs, messages, remaining, counts)
            previous, bound = bound, _round(beliefs, remaining, counts, rounded)
            if (sweep < 3 or sweep % 4 == 0) and _copy_into(rounded, tried):
                candidate = rounded.copy()
                reached = climb(unary, pairs, tables, offsets, ends, candidate)
                work -= 4 * len(pairs) * classes
                if reached > value:
                    value = reached
                    _copy_into(candidate, best)
            gap = bound - value - _TOLERANCE * max(abs(value), abs(bound))
            closed = gap <= 0
            if closed:
                break
            _prune(beliefs, remaining, counts, rounded, gap)
            if previous - bound < _SLOW * gap or work <= 0:
                break
        if node == 0:
            root_bound = bound
            for n in range(count):
                for at in range(counts[n], classes):
                    usable[n, remaining[n, at]] = False

        region = -1 if closed else _least_decided(beliefs, remaining, counts, rounded)
        if region >= 0:  # first try its best label, later all the others
            _copy_into(counts, saved[depth])
            chosen[depth, 0], chosen[depth, 1] = region, rounded[region]
            depth += 1
            _move(remaining[region], rounded[region], 0)
            counts[region] = 1
        else:
            if not closed:  # one labelling is left
                reached = climb(unary, pairs, tables, offsets, ends, rounded)
                if reached > value:
                    value = reached
                    _copy_into(rounded, best)
            if depth == 0:
                return value, value, usable
            depth -= 1
            _copy_into(saved[depth], counts)
            region = chosen[depth, 0]
            counts[region] -= 1
            _move(remaining[region], chosen[depth, 1], counts[region])
        if work <= 0:
            break
    return value, max(root_bound, value), usable


@fast_kernel
def _sweep(
    pairs: Ints, tables: Floats, beliefs: Floats, messages: Floats, remaining: Ints, counts: Ints
) -> int:
    """Update every edge once, and return the work done."""
    classes = beliefs.shape[1]
    joint = np.empty((classes, classes))
    rest, share = np.empty((2, classes)), np.empty((2, classes))
    work = 0
    for e in range(len(pairs)):
        n, m = pairs[e, 0], pairs[e, 1]
        rows, columns = counts[n], counts[m]
        work += rows * columns + 16
        for side in range(2):
            region = pairs[e, side]
            for i in range(counts[region]):
                k = remaining[region, i]
                rest[side, i] = beliefs[region, k] - messages[e, side, k]
                share[side, i] = _LOWEST
        # MPLP++ update: the first region takes half of each row's maximum, the second takes each
        # column's remaining maximum, and the first then takes what is left in each row.
        for i in range(rows):
            k, top = np.uint64(remaining[n, i]), _LOWEST
            for j in range(columns):
                joint[i, j] = tables[e, k, np.uint64(remaining[m, j])] + rest[1, j]
                top = max(top, joint[i, j])
            kept = (rest[0, i] - top) / 2
            for j in range(columns):
                share[1, j] = max(share[1, j], joint[i, j] + kept)
        for i in range(rows):
            top = _LOWEST
            for j in range(columns):
                top = max(top, joint[i, j] - share[1, j])
            share[0, i] = top + rest[0, i]
        for side in range(2):
            region = pairs[e, side]
            for i in range(counts[region]):
                k = remaining[region, i]
                beliefs[region, k] = share[side, i]
                messages[e, side, k] = share[side, i] - rest[side, i]
    return work


@kernel
def _round(beliefs: Floats, remaining: Ints, counts: Ints, out: Ints) -> float:
    """Write each region's best remaining label to `out`, and return the bound."""
    bound = 0.0
    for n in range(len(counts)):
        out[n] = remaining[n, 0]
        for i in range(1, counts[n]):
            if beliefs[n, remaining[n, i]] > beliefs[n, out[n]]:
                out[n] = remaining[n, i]
        bound += beliefs[n, out[n]]
    return bound


@kernel
def _prune(beliefs: Floats, remaining: Ints, counts: Ints, best: Ints, gap: float) -> None:
    for n in range(len(counts)):
        for i in range(counts[n] - 1, -1, -1):
            if beliefs[n, best[n]] - beliefs[n, remaining[n, i]] >= gap:
                counts[n] -= 1
                remaining[n, i], remaining[n, counts[n]] = remaining[n, counts[n]], remaining[n, i]


@kernel
def _least_decided(beliefs: Floats, remaining: Ints, counts: Ints, best: Ints) -> int:
    region, smallest = -1, np.inf
    for n in range(len(counts)):
        for i in range(counts[n]):
            margin = beliefs[n, best[n]] - beliefs[n, remaining[n, i]]
            if remaining[n, i] != best[n] and margin < smallest:
                region, smallest = n, margin
    return region


@kernel
def _move(labels: Ints, label: int, position: int) -> None:
    for i in range(len(labels)):
        if labels[i] == label:
            labels[i], labels[position] = labels[position], label
            return


@kernel
def _copy_into(source: Ints, copy: Ints) -> bool:
    """Copy `source` into `copy`, and return whether they differed."""
    changed = False
    for i in range(len(source)):
        changed |= copy[i] != source[i]
        copy[i] = source[i]
    return changed
