"""A pairwise problem as an integer program, for python-mip and Pyomo."""

import logging
import os
import signal
import threading
from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from core.errors import ConfigError
from core.inference.problem import PairwiseProblem

_ONE_AT_A_TIME = threading.Lock()  # neither library is safe under threads
_NODE_OPTIONS = {"highs": "mip_max_nodes", "gurobi": "NodeLimit", "scip": "limits/nodes"}
_HIGHS_OPTIONS: dict[str, float] = {"mip_rel_gap": 0, "mip_abs_gap": 1e-9, "threads": 1}


@attrs.frozen(eq=False)
class Program:
    """Maximise `gains @ x`, over 0 <= x <= 1 with the first `binaries` integer, subject to `rows`.

    These are the variables and linking constraints of the paper's section V-B. One variable
    chooses a region's label and one a pair's two labels; each pair agrees with both its regions.
    """

    gains: np.ndarray
    binaries: int
    rows: list[tuple[list[int], int | None]]  # a sum of variables equals another one, or else 1

    @classmethod
    def formulate(cls, problem: PairwiseProblem, usable: np.ndarray) -> "Program":
        variable = np.cumsum(usable).reshape(usable.shape) - 1
        of_region = [variable[n, usable[n]].tolist() for n in range(len(usable))]
        gains = [problem.unary[usable]]
        rows: list[tuple[list[int], int | None]] = [(labels, None) for labels in of_region]
        size = binaries = len(gains[0])
        for (n, m), table in zip(problem.pairs, problem.pairwise):
            table = table[np.ix_(usable[n], usable[m])]
            block = size + np.arange(table.size).reshape(table.shape)
            rows += [*zip(block.tolist(), of_region[n]), *zip(block.T.tolist(), of_region[m])]
            gains.append(table.ravel())
            size += table.size
        return cls(np.concatenate(gains), binaries, rows)

    def constraints(self, x: Any, total: Any) -> Iterator[Any]:
        for terms, equals in self.rows:
            yield total(x[i] for i in terms) == (1 if equals is None else x[equals])


def solve_program(
    problem: PairwiseProblem, usable: np.ndarray, solver: str, nodes: int
) -> tuple[np.ndarray | None, float]:
    """The best labelling found among the `usable` labels, if any, and a bound (-inf if proven)."""
    program = Program.formulate(problem, usable)
    # With small coefficients, CBC and HiGHS both call wrong answers optimal.
    scale = float(np.abs(program.gains).max()) or 1.0
    program = attrs.evolve(program, gains=program.gains / scale)
    with _ONE_AT_A_TIME:
        if solver == "cbc":
            values, bound = _with_mip(program, nodes)
        else:
            values, bound = _with_pyomo(program, solver, nodes)
    if values is None:
        return None, bound * scale
    chosen = np.full(usable.shape, -1.0)
    chosen[usable] = values
    return chosen.argmax(axis=1), bound * scale


def check_solver(solver: str) -> None:
    """Raise a `ConfigError` unless `core.solve` can use the solver of this name."""
    if solver not in ("auto", "cbc"):
        with _ONE_AT_A_TIME:
            _pyomo_solver(solver)


def _with_mip(program: Program, nodes: int) -> tuple[list[Any] | None, float]:
    import mip

    model = mip.Model(sense=mip.MAXIMIZE, solver_name=mip.CBC)
    model.verbose = 0
    model.threads = 1
    model.max_mip_gap, model.max_mip_gap_abs = 0, 1e-9
    x = []
    for index, gain in enumerate(program.gains.tolist()):
        kind = mip.BINARY if index < program.binaries else mip.CONTINUOUS
        x.append(model.add_var(ub=1, obj=gain, var_type=kind))
    for constraint in program.constraints(x, mip.xsum):
        model.add_constr(constraint)
    status = model.optimize(max_nodes=nodes)
    if status == mip.OptimizationStatus.NO_SOLUTION_FOUND and model.objective_bound is None:
        # During its first LP, CBC catches Ctrl-C itself and returns like this. Pass it on.
        if os.name == "posix":
            os.kill(os.getpid(), signal.SIGINT)
        raise KeyboardInterrupt
    values = [variable.x for variable in x[: program.binaries]] if model.num_solutions else None
    if values and status == mip.OptimizationStatus.OPTIMAL:
        return values, -np.inf
    return values, model.objective_bound if values else np.inf


def _with_pyomo(program: Program, solver: str, nodes: int) -> tuple[list[Any] | None, float]:
    import pyomo.environ as pyo

    model = pyo.ConcreteModel()
    model.x = pyo.Var(range(len(program.gains)), bounds=(0, 1))
    for i in range(program.binaries):
        model.x[i].domain = pyo.Binary
    terms = (gain * model.x[i] for i, gain in enumerate(program.gains.tolist()))
    model.objective = pyo.Objective(expr=pyo.quicksum(terms), sense=pyo.maximize)
    model.rows = pyo.ConstraintList()
    for constraint in program.constraints(model.x, pyo.quicksum):
        model.rows.add(constraint)

    options: dict[str, Any] = {key: nodes for name, key in _NODE_OPTIONS.items() if name in solver}
    if "highs" in solver:
        options |= _HIGHS_OPTIONS
    result = _pyomo_solver(solver).solve(model, load_solutions=False, options=options)
    if not len(result.solution):
        return None, np.inf
    model.solutions.load_from(result)
    values = [model.x[i].value or 0 for i in range(program.binaries)]
    if pyo.check_optimal_termination(result):
        return values, -np.inf
    return values, np.inf if result.problem.upper_bound is None else result.problem.upper_bound


def _pyomo_solver(name: str) -> Any:
    import pyomo.environ as pyo

    logging.getLogger("pyomo").setLevel(logging.ERROR)  # it logs a traceback for a missing solver
    solver = pyo.SolverFactory(name)
    if not solver.available(exception_flag=False):
        raise ConfigError(
            f"Pyomo finds no solver called '{name}'. Use auto, cbc, highs, or one you installed."
        )
    return solver
