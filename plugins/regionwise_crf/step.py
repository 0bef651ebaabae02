"""One mean-field step: a multinomial regression on each region's evidence."""

import attrs
import numpy as np

import core

_SEARCH = {"maxiter": 60, "ftol": 1e-4, "maxcor": 8}
_SHARED_PRECISION = 0.1
_BIAS_PRECISION = 0.2  # of the style's own


@attrs.frozen
class Style:
    """How freely a step is fitted."""

    precision: float  # of the Gaussian prior on every weight that is particular to a class
    robustness: float  # the loss is (1 - p ** this) / this: cross-entropy near 0, the error at 1


# Weak scores gain from tables for each pair of classes. Strong ones gain from a few shared
# weights, and their confident errors, often the truth's own, must not steer the fit.
STYLES = (Style(3, 1e-3), Style(5_000, 0.7))


@attrs.frozen(eq=False)
class Step:
    """Maps (N, C, K) evidence, a vector over the classes in each channel, to (N, K) logits."""

    weights: np.ndarray  # (C, K) how each channel's support for a class counts for that class
    tables: np.ndarray  # (T, K, K) and, in the first T channels, for the other classes
    bias: np.ndarray  # (K,)

    def matrices(self) -> np.ndarray:
        """(C, K, K) each channel's whole linear map."""
        matrices = self.weights[:, :, None] * np.eye(len(self.bias), dtype=np.float32)
        matrices[: len(self.tables)] += self.tables
        return matrices

    def logits(self, evidence: np.ndarray) -> np.ndarray:
        own = np.einsum("nck,ck->nk", evidence, self.weights)
        mixed = _flat(evidence, len(self.tables)) @ self.tables.reshape(-1, len(self.bias))
        return own + mixed + self.bias


def _flat(evidence: np.ndarray, channels: int) -> np.ndarray:
    return evidence.reshape(len(evidence), -1)[:, : channels * evidence.shape[2]]


def learn_step(
    evidence: np.ndarray, labels: np.ndarray, costs: np.ndarray, tables: int, style: Style
) -> Step:
    """Minimise the weighted loss, under priors that favour changing nothing.

    A channel's weight is one number that all classes share, plus a small one for each class.
    Channel `tables` holds the log scores, so its weight starts at 1 and the others at 0.
    """
    from scipy.optimize import minimize

    rows, (_, channels, classes) = np.arange(len(labels)), evidence.shape
    shapes = [(channels, 1), (channels, classes), (tables, classes, classes), (classes,)]
    cuts = np.cumsum([np.prod(shape) for shape in shapes])

    def joined(*parts: np.ndarray | float) -> np.ndarray:
        whole = [np.broadcast_to(part, shape).ravel() for part, shape in zip(parts, shapes)]
        return np.concatenate(whole)

    spread = evidence[:: len(rows) // 2_000 + 1].var(axis=2).mean(axis=0)[:, None] * classes + 1e-6
    particular = style.precision * np.maximum(spread, 1)
    precision = joined(
        _SHARED_PRECISION, particular, style.precision, _BIAS_PRECISION * style.precision
    )
    # L-BFGS needs far fewer iterations in units where each variable's curvature is about 1.
    curvature = joined(spread, spread / classes, spread[:tables, :, None] / classes, 1) / classes
    unit = (precision + 0.3 * costs.sum() * curvature) ** -0.5

    def step(x: np.ndarray) -> Step:
        parts = np.split((x * unit).astype(np.float32), cuts[:-1])
        shared, own, table, bias = (values.reshape(shape) for values, shape in zip(parts, shapes))
        shared[tables] += 1
        return Step(shared + own, table, bias)

    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        errors = core.softmax(step(x).logits(evidence))
        trust = errors[rows, labels].astype(float) ** style.robustness
        errors[rows, labels] -= 1
        errors *= (costs * trust).astype(np.float32)[:, None]
        own = np.einsum("nck,nk->ck", evidence, errors)
        table = (_flat(evidence, tables).T @ errors).reshape(shapes[2])
        slopes = joined(own.sum(axis=1, keepdims=True), own, table, errors.sum(axis=0))
        penalty = precision * unit * x
        loss = (1 - trust) @ costs / style.robustness + penalty @ (unit * x) / 2
        return loss, (slopes + penalty) * unit

    with core.one_thread_each():
        found = minimize(
            objective, np.zeros(cuts[-1]), jac=True, method="L-BFGS-B", options=_SEARCH
        )
    return step(found.x)
