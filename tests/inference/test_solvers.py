import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import core

seeds = st.integers(0, 10**6)


def random_problem(seed, regions=5, classes=3, scale=1.0):
    rng = np.random.default_rng(seed)
    pairs = core.all_pairs(regions)
    pairs = pairs[rng.integers(len(pairs), size=len(pairs))] if len(pairs) else pairs
    tables = rng.normal(size=(len(pairs), classes, classes))
    if seed % 3 == 0:  # many ties
        tables = tables.round().clip(0)
    return core.PairwiseProblem(scale * rng.normal(size=(regions, classes)), pairs, scale * tables)


def brute_force(problem):
    regions, classes = problem.unary.shape
    labels = np.array(list(itertools.product(range(classes), repeat=regions)))
    values = problem.unary[np.arange(regions), labels].sum(axis=1)
    for (n, m), table in zip(problem.pairs, problem.pairwise):
        values += table[labels[:, n], labels[:, m]]
    return values.max()


@given(seeds, st.integers(1, 7), st.integers(1, 4))
def test_solve_proves_the_optimum(seed, regions, classes):
    problem = random_problem(seed, regions, classes)
    solution = core.solve(problem, hand_over=False)
    assert solution.value == pytest.approx(brute_force(problem))
    assert solution.value == pytest.approx(problem.value(solution.labels))
    assert solution.bound == solution.value


@pytest.mark.parametrize("solver", ["auto", "cbc", "highs"])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_every_solver_reaches_the_optimum_at_any_scale(solver, scale):
    for seed in range(4):
        problem = random_problem(seed, scale=scale)
        solution = core.solve(problem, solver=solver)
        assert solution.value == pytest.approx(brute_force(problem), rel=1e-9)
        assert solution.proven


@given(seeds)
def test_renumbering_and_reversing_keep_the_optimum(seed):
    problem, rng = random_problem(seed, 8, 5), np.random.default_rng(seed)
    regions, classes = rng.permutation(8), rng.permutation(5)
    renumbered = core.PairwiseProblem(
        problem.unary[regions][:, classes],
        np.argsort(regions)[problem.pairs][:, ::-1],
        problem.pairwise[:, classes][:, :, classes].transpose(0, 2, 1),
    )
    assert core.solve(renumbered).value == pytest.approx(core.solve(problem).value)


@pytest.mark.parametrize("solver", ["auto", "cbc", "highs"])
def test_a_spent_budget_gives_a_true_bound_and_loses_nothing(solver):
    problem = random_problem(1, 10, 4)
    best = core.solve(problem)
    limited = core.solve(problem, solver=solver, nodes=1)
    assert problem.value(problem.unary.argmax(axis=1)) <= limited.value <= best.value + 1e-9
    assert limited.bound >= best.value - 1e-6
    assert core.solve(problem, solver=solver, nodes=1, start=best.labels).value >= best.value - 1e-9


def test_what_the_search_cannot_close_goes_to_the_integer_program():
    problems = [random_problem(seed, 7, 3) for seed in range(30)]
    still_open = [
        problem for problem in problems if not core.solve(problem, nodes=1, hand_over=False).proven
    ]
    handed = [(core.solve(problem, nodes=1), brute_force(problem)) for problem in still_open]
    assert any(solution.proven for solution, _ in handed)
    for solution, optimum in handed:
        assert solution.value - 1e-9 <= optimum <= solution.bound + 1e-6


def test_a_hopeless_problem_ends_with_the_same_gap_each_time():
    problem = random_problem(1, 40, 20)
    first, second = (core.solve(problem, nodes=30) for _ in range(2))
    assert first.bound > first.value
    assert (first.value, first.bound) == (second.value, second.bound)


@given(seeds)
def test_icm_ends_in_a_local_optimum(seed):
    problem = random_problem(seed)
    solution = core.icm(problem)
    for region, label in np.ndindex(problem.unary.shape):
        changed = np.where(np.arange(5) == region, label, solution.labels)
        assert problem.value(changed) <= solution.value + 1e-9


@given(seeds)
def test_an_explanation_adds_up_to_the_cost_of_going_back(seed):
    problem = random_problem(seed)
    visual, solution = problem.unary.argmax(axis=1), core.solve(problem)
    terms = problem.explain(solution, visual).region_terms
    for region in range(5):
        back = np.where(np.arange(5) == region, visual, solution.labels)
        assert sum(terms.values())[region] == pytest.approx(solution.value - problem.value(back))


@pytest.mark.parametrize("local_search", [True, False])
def test_the_genetic_algorithm_finds_small_optima(local_search):
    ga = core.create("refiner", "ga", local_search=local_search)
    problems = [random_problem(seed, 7, 4) for seed in range(20)]
    found = [
        ga.search(problem).value == pytest.approx(brute_force(problem)) for problem in problems
    ]
    assert sum(found) >= (20 if local_search else 12)


def test_evolution_improves_on_its_first_generation():
    problem = random_problem(2, 15, 8)
    first, last = (
        core.create("refiner", "ga", local_search=False, generations=count).search(problem)
        for count in (0, 50)
    )
    assert last.value > first.value + 10


@pytest.mark.parametrize(
    ("unary", "pairs", "tables", "cause"),
    [
        (np.zeros(3), [], [], "unary"),
        (np.zeros((2, 2)), [[0, 2]], np.zeros((1, 2, 2)), "two different"),
        (np.zeros((2, 2)), [[1, 1]], np.zeros((1, 2, 2)), "two different"),
        (np.zeros((2, 2)), [[0, 1]], np.zeros((1, 3, 3)), "shape"),
        (np.full((2, 2), np.nan), [], [], "finite"),
    ],
)
def test_a_malformed_problem_is_refused(unary, pairs, tables, cause):
    with pytest.raises(core.DataError, match=cause):
        core.PairwiseProblem(unary, pairs, tables)


def test_an_unknown_solver_is_refused_when_the_refiner_is_built():
    with pytest.raises(core.ConfigError, match="nonesuch"):
        core.create("refiner", "bip", solver="nonesuch")


@pytest.mark.parametrize("nodes", [0, 1])
def test_cbc_out_of_nodes_is_not_taken_for_an_interruption(nodes):
    tables = np.random.default_rng(0).normal(size=(10 * 9, 4, 4))
    problem = core.PairwiseProblem(np.zeros((10, 4)), core.all_pairs(10), tables)
    cut_short, optimum = core.solve(problem, solver="cbc", nodes=nodes), core.solve(problem).value
    assert cut_short.value - 1e-9 <= optimum <= cut_short.bound + 1e-6
