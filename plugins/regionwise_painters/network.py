"""Two hidden layers, which change each candidate's logit by its rank and by its class."""

import numpy as np

from regionwise_painters.draft import RANKS, Draft
from regionwise_painters.evidence import Evidence, in_doubt

Weights = dict[str, np.ndarray]
_AT_ONCE = 2048  # pixels, whose values then stay in the processor's cache


def corrections(draft: Draft, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
    pixels = in_doubt(draft) if weights else np.empty(0, np.int64)
    evidence, changes = Evidence(draft), np.empty((len(pixels), RANKS), np.float32)
    for start in range(0, len(pixels), _AT_ONCE):
        inputs, _, classes = evidence.of(pixels[start : start + _AT_ONCE])
        changes[start : start + _AT_ONCE] = forward(weights, inputs, classes)[-1]
    return pixels, changes


def forward(weights: Weights, inputs: np.ndarray, classes: np.ndarray) -> list[np.ndarray]:
    """The inputs, both hidden layers, and the (P, RANKS) changes."""
    layers = [inputs]
    for name in ("first", "second"):
        layers.append(layers[-1] @ weights[name])
        layers[-1] += weights[f"{name}_bias"]
        np.maximum(layers[-1], 0, out=layers[-1])
    outputs = layers[-1] @ weights["last"]
    return [*layers, outputs[:, :RANKS] + np.take_along_axis(outputs, RANKS + classes, axis=1)]


def gradients(
    weights: Weights, layers: list[np.ndarray], classes: np.ndarray, errors: np.ndarray
) -> Weights:
    """From the loss's (P, RANKS) slopes at the changes."""
    slopes = np.zeros((len(errors), weights["last"].shape[1]), np.float32)
    slopes[:, :RANKS] = errors
    for rank in range(RANKS):
        slopes[np.arange(len(errors)), RANKS + classes[:, rank]] += errors[:, rank]
    found, above = {"last": layers[2].T @ slopes}, "last"
    for name, inputs, outputs in zip(("second", "first"), layers[1::-1], layers[2:0:-1]):
        slopes = slopes @ weights[above].T
        slopes *= outputs > 0
        found[name], found[f"{name}_bias"], above = inputs.T @ slopes, slopes.sum(axis=0), name
    return found
