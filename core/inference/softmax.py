"""From logits to probabilities."""

import numpy as np

from core.runtime.kernels import kernel

_LOWEST = -40.0  # further down, float32 turns subnormal, and all arithmetic on it slow


def softmax(logits: np.ndarray) -> np.ndarray:
    """Over the rows of an (N, K) array, as float32."""
    values = np.array(logits, np.float32, order="C")
    _lower(values)
    np.exp(values, out=values)
    values /= (values @ np.ones(values.shape[1], np.float32))[:, None]
    return values


@kernel
def _lower(values: np.ndarray) -> None:
    """numpy reduces short rows slowly, so this takes off each row's maximum."""
    for n in range(len(values)):
        top = values[n, 0]
        for k in range(values.shape[1]):
            top = max(top, values[n, k])
        for k in range(values.shape[1]):
            values[n, k] = max(values[n, k] - top, _LOWEST)
