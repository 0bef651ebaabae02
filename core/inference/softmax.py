"""From logits to probabilities."""

import numpy as np

from core.runtime.kernels import Floats, kernel

_LOWEST = -40.0  # lower logits lead to subnormal float32 values, which are slow to compute with


def softmax(logits: np.ndarray) -> np.ndarray:
    """Return the softmax of each row of (N, K) logits, as (N, K) float32."""
    values = np.array(logits, np.float32, order="C")
    _subtract_row_maxima(values)
    np.exp(values, out=values)
    values /= (values @ np.ones(values.shape[1], np.float32))[:, None]
    return values


@kernel
def _subtract_row_maxima(values: Floats) -> None:
    """Compiled, because numpy is slow at reducing many short rows."""
    for n in range(len(values)):
        top = values[n, 0]
        for k in range(values.shape[1]):
            top = max(top, values[n, k])
        for k in range(values.shape[1]):
            values[n, k] = max(values[n, k] - top, _LOWEST)
