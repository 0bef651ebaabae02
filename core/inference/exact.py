"""The exact solver."""

import numpy as np

from core.inference.icm import icm
from core.inference.problem import PairwiseProblem, Solution
from core.inference.search import branch_and_bound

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
        value, bound, usable = branch_and_bound(
            problem.unary, problem.pairs, problem.pairwise, labels, nodes, nodes * _WORK_PER_NODE
        )
        if bound <= value or not hand_over:
            return Solution(labels, value, bound)
    problem = problem.merged()
    variables = usable.sum(axis=1)[problem.pairs].prod(axis=1).sum()
    if solver == "auto" and variables > _LARGEST_HANDOVER:
        return Solution(labels, value, bound)

    from core.inference.program import solve_program

    found, proven = solve_program(problem, usable, "cbc" if solver == "auto" else solver, nodes)
    # ICM settles differences below the solver's tolerance, such as a tie-break.
    best = icm(problem, labels if found is None else np.stack([labels, found]))
    return Solution(best.labels, best.value, max(best.value, min(bound, proven)))
