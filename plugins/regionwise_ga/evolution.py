"""The search: a chromosome has one gene for each region, which holds its class."""

import numpy as np

import core
from core import value_of
from regionwise_ga import GeneticAlgorithm

_CLIMBED_RANDOM = 48  # random chromosomes of the first generation that are hill-climbed
_MAX_CLIMBS, _CLIMBED_EDGES = 256, 128_000  # limits on one batch: starts, and starts x edges


def constant_labellings(regions: int, classes: int) -> np.ndarray:
    """Return (K, N) labellings, each of which gives all regions the same class."""
    return np.repeat(np.arange(classes)[:, None], regions, axis=1)


def search(problem: core.PairwiseProblem, options: GeneticAlgorithm) -> core.Solution:
    merged, (regions, classes) = problem.merged(), problem.unary.shape
    rng = np.random.default_rng(options.seed)
    population = rng.integers(classes, size=(options.population, regions))
    if options.local_search:
        constant = constant_labellings(regions, classes)
        starts = np.concatenate([constant, population[:_CLIMBED_RANDOM]])
        peaks = core.local_optima(merged, _thinned(starts, merged))[: options.population // 2]
        population[: len(peaks)] = peaks
    best = _evolve(
        merged.unary,
        merged.pairs,
        merged.pairwise,
        population,
        rng.integers(1, 2**63, 1, np.uint64),
        options.generations,
        max(1, round(options.offspring * options.population)),
        options.crossover,
        options.mutation,
        options.tournament,
        options.diversity,
    )
    if options.local_search:
        return _polished(merged, best)
    return core.Solution(best, merged.value(best))


def _thinned(starts: np.ndarray, problem: core.PairwiseProblem) -> np.ndarray:
    most = min(_MAX_CLIMBS, _CLIMBED_EDGES // max(len(problem.pairs), 1) + 1)
    return starts[:: len(starts) // most + 1]


def _polished(problem: core.PairwiseProblem, labels: np.ndarray) -> core.Solution:
    """Hill-climb, also relabelling all regions of a class at once to escape ICM's local optima."""
    best, classes = core.icm(problem, labels), np.arange(problem.unary.shape[1])
    while True:
        members = best.labels == np.unique(best.labels)[:, None, None]
        renamed = np.where(members, classes[:, None], best.labels).reshape(-1, len(labels))
        found = core.icm(problem, _thinned(renamed, problem))
        if found.value <= best.value:
            return best
        best = found


@core.kernel
def _evolve(
    unary: np.ndarray,
    pairs: np.ndarray,
    tables: np.ndarray,
    first: np.ndarray,
    state: np.ndarray,
    generations: int,
    offspring: int,
    crossover: float,
    mutation: float,
    tournament: int,
    diversity: float,
) -> np.ndarray:
    """Return the fittest chromosome. Tournaments pick survivors from parents and offspring."""
    size, genes = first.shape
    # Chromosomes are written once and never moved; a generation is a list of their rows.
    pool = np.empty((size + generations * offspring, genes), np.int64)
    fitness, members = np.empty(len(pool)), np.arange(size + offspring)
    for row in range(size):
        for gene in range(genes):
            pool[row, gene] = first[row, gene]
        fitness[row] = value_of(unary, pairs, tables, pool[row])
    born = size
    for _ in range(generations):
        for place in range(size, size + offspring):
            mother = _select(members, size, fitness, tournament, state)
            father = _select(members, size, fitness, tournament, state)
            father = father if _uniform(state) < crossover else mother
            new = False
            for gene in range(genes):
                draw = _uniform(state)  # its lowest values mutate, and the rest choose a parent
                if draw < mutation:
                    pool[born, gene] = int(_uniform(state) * unary.shape[1])
                else:
                    pool[born, gene] = pool[mother if 2 * draw < 1 + mutation else father, gene]
                new |= pool[born, gene] != pool[mother, gene]
            fitness[born] = value_of(unary, pairs, tables, pool[born]) if new else fitness[mother]
            members[place] = born
            born += 1
        candidates = members.copy()
        for place in range(size):
            members[place] = _select(candidates, len(candidates), fitness, tournament, state)
        if _diversity(pool, members[:size]) <= diversity:
            break
    return pool[fitness[:born].argmax()].copy()


@core.kernel
def _select(
    members: np.ndarray, count: int, fitness: np.ndarray, rivals: int, state: np.ndarray
) -> int:
    winner = members[int(_uniform(state) * count)]
    for _ in range(rivals - 1):
        rival = members[int(_uniform(state) * count)]
        winner = rival if fitness[rival] > fitness[winner] else winner
    return winner


@core.kernel
def _diversity(pool: np.ndarray, members: np.ndarray) -> float:
    """Return the share of genes that differ between one member and the next."""
    different = 0
    for place in range(1, len(members)):
        for gene in range(pool.shape[1]):
            different += pool[members[place], gene] != pool[members[place - 1], gene]
    return different / ((len(members) - 1) * pool.shape[1])


@core.kernel
def _uniform(state: np.ndarray) -> float:
    """Draw from [0, 1) by xorshift64, several times faster here than numba's generators."""
    x = state[0]
    x ^= x << np.uint64(13)
    x ^= x >> np.uint64(7)
    x ^= x << np.uint64(17)
    state[0] = x
    return np.int64(x >> np.uint64(11)) / 2.0**53
