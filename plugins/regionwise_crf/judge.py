"""A small network that judges an object: it is false, or spare, or needed to find a true one."""

import numpy as np

import core

Weights = dict[str, np.ndarray]
FALSE, SPARE, NEEDED = range(3)

_HIDDEN, _BATCH, _EPOCHS, _STEPS = 32, 256, 25, (150, 1200)


def odds(weights: Weights, inputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """(N,) the log odds of false against needed. `classes` is each object's own, and its host's."""
    logits = _hidden(weights, inputs, classes) @ weights["last"] + weights["last_bias"]
    return logits[:, FALSE] - logits[:, NEEDED]


def _hidden(weights: Weights, inputs: np.ndarray, classes: np.ndarray) -> np.ndarray:
    named = weights["own"][classes[:, 0]] + weights["host"][classes[:, 1]]
    return np.maximum(inputs @ weights["first"] + weights["first_bias"] + named, 0)


def fit(
    inputs: np.ndarray, classes: np.ndarray, kinds: np.ndarray, class_count: int, seed: int
) -> Weights:
    rng, mean, spread = np.random.default_rng(seed), inputs.mean(axis=0), inputs.std(axis=0) + 0.05
    inputs, width = (inputs - mean) / spread, inputs.shape[1]
    weights = {
        "first": rng.normal(0, width**-0.5, (width, _HIDDEN)),
        "first_bias": np.zeros(_HIDDEN),
        "own": np.zeros((class_count, _HIDDEN)),
        "host": np.zeros((class_count, _HIDDEN)),
        "last": np.zeros((_HIDDEN, 3)),
        "last_bias": np.zeros(3),
    }
    weights = {name: array.astype(np.float32) for name, array in weights.items()}
    steps = int(np.clip(_EPOCHS * len(kinds) / _BATCH, *_STEPS))
    decays = {"first": 0.1, "last": 0.1, "own": 1.0, "host": 1.0}
    optimiser, one_hot = (
        core.AdamW(weights, steps, 8e-3, decays),
        np.eye(class_count, dtype=np.float32),
    )
    for rows in rng.integers(len(kinds), size=(steps, _BATCH)):
        hidden = _hidden(weights, inputs[rows], classes[rows])
        errors = core.softmax(hidden @ weights["last"] + weights["last_bias"])
        errors[np.arange(_BATCH), kinds[rows]] -= 1
        inner = errors @ weights["last"].T * (hidden > 0)
        optimiser.step(
            {
                "first": inputs[rows].T @ inner,
                "first_bias": inner.sum(axis=0),
                "own": one_hot[classes[rows, 0]].T @ inner,
                "host": one_hot[classes[rows, 1]].T @ inner,
                "last": hidden.T @ errors,
                "last_bias": errors.sum(axis=0),
            }
        )
    first = weights["first"] / spread[:, None]  # the scaling moves into the first layer
    return weights | {"first": first, "first_bias": weights["first_bias"] - mean @ first}
