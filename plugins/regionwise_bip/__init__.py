"""The binary integer program of section V-B."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Self

import attrs
import numpy as np
from attrs.validators import ge, min_len

import core

_THRESHOLDS = (0.0, 0.005, 0.02, 0.05, 0.1)
_TIE_BREAK = 1e-7  # of the largest potential
_TUNING_NODES = 20  # a good labelling is enough to compare thresholds


@attrs.define(kw_only=True)
class BinaryIntegerProgram:
    """Eq. 4, solved exactly. `support` and `confidence` list the thresholds that tuning tries."""

    support: tuple[float, ...] = attrs.field(default=_THRESHOLDS, validator=min_len(1))
    confidence: tuple[float, ...] = attrs.field(default=_THRESHOLDS, validator=min_len(1))
    solver: str = attrs.field(default="auto", validator=lambda _, __, name: core.check_solver(name))
    nodes: int = attrs.field(default=2_000, validator=ge(1))  # the search's budget for an image

    thresholds: dict[str, float] = attrs.field(factory=dict, init=False)
    allowed: np.ndarray = core.learned()  # (K, K, G): the paper's T

    requirements = core.Requirements(max_regions=core.max_paired_regions)

    def fit(
        self, context: Sequence[core.LabelledScene], tuning: Sequence[core.LabelledScene]
    ) -> Self:
        supports, confidences = support_and_confidence(core.ContextStatistics.learn(context).sums)

        @cache
        def allowed(support: float, confidence: float) -> np.ndarray:
            return (supports > support) & (confidences > confidence)

        def labeller(scene: core.Scene) -> Callable[..., np.ndarray]:
            problem_for = _problem_builder(scene)

            def label(support: float, confidence: float) -> np.ndarray:
                problem = problem_for(allowed(support, confidence))
                return core.solve(problem, nodes=_TUNING_NODES, hand_over=False).labels

            return label

        grid = {"support": self.support, "confidence": self.confidence}
        self.thresholds = core.tune(grid, labeller, tuning)
        self.allowed = allowed(**self.thresholds)
        return self

    def refine(self, scene: core.Scene) -> core.Labelling:
        problem = self.problem(scene)
        solution = core.solve(problem, solver=self.solver, nodes=self.nodes, start=scene.visual)
        return problem.explain(solution, scene.visual, {"allowed pairs": problem.pairwise})

    def problem(self, scene: core.Scene) -> core.PairwiseProblem:
        if not self.thresholds:
            raise core.ModelError("bip is not fitted yet.")
        return _problem_builder(scene)(self.allowed)


def support_and_confidence(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return two (K, K, G) arrays. Relations are fuzzy, so counts are sums of degrees."""
    as_first, as_second = sums.sum(axis=1), sums.sum(axis=0)
    in_either = as_first + as_second - sums.diagonal().T
    return sums / np.maximum(in_either[:, None], 1e-12), sums / np.maximum(as_second, 1e-12)


def _problem_builder(scene: core.Scene) -> Callable[[np.ndarray], core.PairwiseProblem]:
    """Return a function from constraints T to Eq. 4, with a pair's relations in one table."""
    scores, relations = scene.scores.astype(float), scene.relations
    first, second = relations.pairs.T
    weaker = np.minimum(scores[first, :, None], scores[second, None, :])
    # Eq. 4 is zero wherever no pair is allowed; there the visual label stays.
    unary = np.zeros(scores.shape)
    unary[np.arange(len(scores)), scene.visual] = _TIE_BREAK * (scores.max() or 1.0)

    def problem(allowed: np.ndarray) -> core.PairwiseProblem:
        agreement = relations.degrees @ allowed.reshape(-1, allowed.shape[2]).T.astype(np.float32)
        pairwise = weaker * agreement.reshape(weaker.shape)
        return core.PairwiseProblem(unary, relations.pairs, pairwise)

    return problem
