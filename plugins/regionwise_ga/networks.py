"""Inference in the K x K Bayesian networks of section V-A1, all at once.

Network (k, l) has the arcs CA_n -> CA_m, CA_n -> VA_n, CA_m -> VA_m, CA_n -> SC and CA_m -> SC.
So with a and b the truth of CA_n and CA_m, the joint is P(a, b, sc) P(va_n | a) P(va_m | b).
"""

import attrs
import numpy as np

import core
from regionwise_ga.constraints import Constraints

_TIE_BREAK = 1e-9  # weight of the visual scores, which decide ties and images of one region


@attrs.frozen(eq=False)
class Networks:
    constraints: Constraints
    edges: np.ndarray  # (K, Q - 1) bin edges that discretise each class's score
    evidence: np.ndarray  # (K, Q) P(va | true) / P(va | false)
    joint: np.ndarray  # (K * K, levels of Y, 4) P(a, b, sc), at 2 a + b

    def problem(self, scene: core.Scene, spatial: np.ndarray) -> core.PairwiseProblem:
        """Eq. 3: the mean of V over ordered pairs. `spatial` is the scene's variable SC."""
        pairs, classes = scene.relations.pairs, np.arange(len(self.edges))
        evidence = self.evidence[classes, score_levels(scene.scores, self.edges)]
        tables = _posteriors(pairs, evidence, spatial, self.joint, 1 / max(len(pairs), 1))
        return core.PairwiseProblem(_TIE_BREAK * scene.scores.astype(float), pairs, tables)


def score_levels(scores: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Return (N, K), each score's bin: the paper's variable VA. Equal edges give empty bins."""
    return (scores[:, :, None] > edges).sum(axis=2)


@core.kernel
def _posteriors(
    pairs: np.ndarray, evidence: np.ndarray, spatial: np.ndarray, joint: np.ndarray, scale: float
) -> np.ndarray:
    """Return (E, K, K) V = P(both assignments are true | va_n, va_m, sc), times `scale`."""
    classes = evidence.shape[1]
    tables = np.empty((len(pairs), classes, classes))
    for e in range(len(pairs)):
        for k in range(classes):
            first = evidence[pairs[e, 0], k]
            for j in range(classes):
                network, second = k * classes + j, evidence[pairs[e, 1], j]
                level = spatial[e, network]
                both = joint[network, level, 3] * first * second
                others = joint[network, level, 0] + joint[network, level, 1] * second
                tables[e, k, j] = scale * both / (both + others + joint[network, level, 2] * first)
    return tables
