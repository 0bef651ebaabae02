"""The genetic algorithm of section V-A."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import attrs
from attrs.validators import deep_iterable, ge, gt, le, min_len

import core

if TYPE_CHECKING:
    from regionwise_ga.networks import Networks

_SHARE = [ge(0.0), le(1.0)]


@attrs.define(kw_only=True)
class GeneticAlgorithm:
    """Eq. 3, whose terms come from a Bayesian network for each pair of classes."""

    # The networks. Tuning tries each of `levels` with each of `smoothing`.
    levels: tuple[int, ...] = attrs.field(
        default=(10, 20, 40), validator=deep_iterable(ge(2), min_len(1))
    )
    smoothing: tuple[float, ...] = attrs.field(
        default=(1.0, 4.0), validator=deep_iterable(gt(0), min_len(1))
    )
    spatial_levels: int = attrs.field(default=5, validator=ge(1))
    ridge: float = attrs.field(default=1e-3, validator=gt(0))

    # The search.
    population: int = attrs.field(default=200, validator=ge(2))
    generations: int = attrs.field(default=50, validator=ge(0))
    offspring: float = attrs.field(default=0.4, validator=_SHARE)  # of the population
    crossover: float = attrs.field(default=0.7, validator=_SHARE)
    mutation: float = attrs.field(default=0.008, validator=_SHARE)  # for each gene
    tournament: int = attrs.field(default=2, validator=ge(1))
    diversity: float = attrs.field(default=0.001, validator=_SHARE)  # stop at or below this
    local_search: bool = True  # hill-climb some of the first generation, and the winner
    seed: int = 0

    networks: "Networks" = core.learned()

    requirements = core.Requirements(max_regions=core.max_paired_regions)

    def fit(
        self, context: Sequence[core.LabelledScene], tuning: Sequence[core.LabelledScene]
    ) -> Self:
        from regionwise_ga.training import train

        self.networks = train(core.ContextStatistics.learn(context), tuning, self)
        return self

    def refine(self, scene: core.Scene) -> core.Labelling:
        problem = self.problem(scene)
        solution = self.search(problem)
        return problem.explain(solution, scene.visual, {"plausibility": problem.pairwise})

    def problem(self, scene: core.Scene) -> core.PairwiseProblem:
        if self.networks is None:
            raise core.ModelError("ga is not fitted yet.")
        return self.networks.problem(scene, self.networks.constraints.levels(scene.relations))

    def search(self, problem: core.PairwiseProblem) -> core.Solution:
        """Run the genetic search on any pairwise problem, and return the best labelling found."""
        from regionwise_ga.evolution import search

        return search(problem, self)
