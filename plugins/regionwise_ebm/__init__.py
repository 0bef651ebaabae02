"""The energy-based model of section V-C."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import attrs
import numpy as np
from attrs.validators import min_len

import core


@attrs.define(kw_only=True)
class EnergyBasedModel:
    """Eq. 5, minimised by ICM. Each parameter lists the values that the grid search tries."""

    # Scaling all four weights changes nothing, so one value of beta loses no generality.
    beta: tuple[float, ...] = attrs.field(default=(1.0,), validator=min_len(1))
    delta: tuple[float, ...] = attrs.field(default=(0.0, 0.2, 0.6), validator=min_len(1))
    mu: tuple[float, ...] = attrs.field(default=(0.0, 0.1, 0.3, 1.0, 3.0), validator=min_len(1))
    nu: tuple[float, ...] = attrs.field(default=(0.0, 0.01, 0.03, 0.1), validator=min_len(1))

    weights: dict[str, Any] = attrs.field(factory=dict, init=False)
    frequency: np.ndarray = core.learned()
    cooccurrence: np.ndarray = core.learned()
    mean: np.ndarray = core.learned()

    requirements = core.Requirements(max_regions=core.max_paired_regions)

    def fit(
        self, context: Sequence[core.LabelledScene], tuning: Sequence[core.LabelledScene]
    ) -> Self:
        statistics = core.ContextStatistics.learn(context)
        self.frequency, self.cooccurrence = statistics.frequency, statistics.cooccurrence
        self.mean = statistics.mean
        grid = {"beta": self.beta, "delta": self.delta, "mu": self.mu, "nu": self.nu}
        self.weights = core.tune(grid, self._labeller, tuning)
        return self

    def refine(self, scene: core.Scene) -> core.Labelling:
        if not self.weights:
            raise core.ModelError("ebm is not fitted yet.")
        terms = self._terms(scene)
        problem = _problem(scene.relations.pairs, *terms, **self.weights)
        weighted = [weight * term for weight, term in zip(self.weights.values(), terms)]
        named = dict(zip(("visual", "frequency", "co-occurrence", "direction"), weighted))
        return problem.explain(core.icm(problem, scene.visual), scene.visual, named)

    def _terms(self, scene: core.Scene) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return the terms of Eq. 5 that beta, delta, mu and nu multiply."""
        scores, relations = scene.scores.astype(float), scene.relations
        degrees = relations.degrees.astype(float)
        means = self.mean.reshape(-1, len(relations.names))
        squares = (degrees**2).sum(axis=1)[:, None] - 2 * degrees @ means.T + (means**2).sum(axis=1)
        phi = 1 - np.sqrt(np.maximum(squares, 0) / len(relations.names))
        together = self.cooccurrence * scores[relations.pairs[:, 1], None, :]
        frequency = np.broadcast_to(self.frequency, scores.shape)
        return scores, frequency, together, phi.reshape(together.shape)

    def _labeller(self, scene: core.Scene) -> Callable[..., np.ndarray]:
        scores, frequency, *tables = self._terms(scene)
        # Merging is linear, so doing it once halves the work at every point of the grid.
        together, phi = (
            core.PairwiseProblem(scores, scene.relations.pairs, table).merged() for table in tables
        )
        terms = (phi.pairs, scores, frequency, together.pairwise, phi.pairwise)
        return lambda **weights: core.icm(_problem(*terms, **weights), scene.visual).labels


def _problem(
    pairs: np.ndarray,
    scores: np.ndarray,
    frequency: np.ndarray,
    together: np.ndarray,
    phi: np.ndarray,
    *,
    beta: float,
    delta: float,
    mu: float,
    nu: float,
) -> core.PairwiseProblem:
    """Eq. 5 negated, since problems are maximised."""
    return core.PairwiseProblem(beta * scores + delta * frequency, pairs, mu * together + nu * phi)
