"""One mean-field step: a multinomial regression on each region's evidence."""

import attrs
import numpy as np

import core

_ITERATIONS = 60
P = dict(shared=0.1, own=3.0, table=3.0, bias=0.5)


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
        mixed = evidence.reshape(len(evidence), -1)[:, : self.tables[..., 0].size]
        own = np.einsum("nck,ck->nk", evidence, self.weights)
        return own + mixed @ self.tables.reshape(-1, len(self.bias)) + self.bias

    @classmethod
    def learn(
        cls, evidence: np.ndarray, labels: np.ndarray, costs: np.ndarray, tables: int
    ) -> "Step":
        """Minimise the weighted cross-entropy, with Gaussian priors that favour no change.

        A channel's weight is one number that all classes share, plus a small one for each class.
        Channel `tables` holds the log scores, so its weight starts at 1 and the others at 0.
        """
        from scipy.optimize import minimize

        _, channels, classes = evidence.shape
        shapes = [(channels, 1), (channels, classes), (tables, classes, classes), (classes,)]
        cuts = np.cumsum([np.prod(shape) for shape in shapes])
        spread = (
            np.sqrt(
                np.einsum("nck,n->c", (evidence - evidence.mean(2, keepdims=True)) ** 2, costs)
                / max(costs.sum(), 1e-9)
            )[:, None]
            + 1e-3
        )
        precisions = [P["shared"], P["own"] * np.maximum(spread, 1) ** 2, P["table"], P["bias"]]
        precision = np.concatenate(
            [np.broadcast_to(it, shape).ravel() for it, shape in zip(precisions, shapes)]
        )
        # L-BFGS converges in far fewer iterations when each variable's curvature is near 1.
        curvatures = [
            spread**2 / classes,
            spread**2 / classes**2,
            spread[:tables, :, None] ** 2 / classes**2,
            1 / classes,
        ]
        curvature = np.concatenate(
            [np.broadcast_to(it, shape).ravel() for it, shape in zip(curvatures, shapes)]
        )
        unit = (precision + 0.3 * costs.sum() * curvature) ** -0.5
        rows, mixed = (
            np.arange(len(labels)),
            evidence.reshape(len(labels), channels * classes)[:, : tables * classes],
        )

        def step(x: np.ndarray) -> "Step":
            parts = np.split((x * unit).astype(np.float32), cuts[:-1])
            shared, own, table, bias = (it.reshape(shape) for it, shape in zip(parts, shapes))
            shared[tables] += 1
            return cls(shared + own, table, bias)

        def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
            errors = core.softmax(step(x).logits(evidence))
            loss = -np.log(errors[rows, labels].astype(float) + 1e-30) @ costs
            errors[rows, labels] -= 1
            errors *= costs[:, None]
            own = np.einsum("nck,nk->ck", evidence, errors)
            slopes = np.concatenate(
                [it.ravel() for it in (own.sum(axis=1), own, mixed.T @ errors, errors.sum(axis=0))]
            )
            penalty = precision * unit * x
            return loss + penalty @ (unit * x) / 2, (slopes + penalty) * unit

        if not len(labels):
            return step(np.zeros(cuts[-1]))
        options = {"maxiter": _ITERATIONS, "ftol": 1e-4, "maxcor": 8}
        with core.one_thread_each():
            return step(
                minimize(
                    objective, np.zeros(cuts[-1]), jac=True, method="L-BFGS-B", options=options
                ).x
            )
