"""AdamW (Loshchilov and Hutter, 2019), with a warm-up and a cosine schedule."""

from collections.abc import Mapping

import numpy as np

from core.runtime.kernels import Floats, fast_kernel

_WARM_UP = 0.1


class AdamW:
    """Changes float32 `weights` in place, over `steps` steps. `decays` go by the weights' names."""

    def __init__(
        self,
        weights: Mapping[str, np.ndarray],
        steps: int,
        rate: float,
        decays: Mapping[str, float],
    ) -> None:
        self._weights, self._steps, self._rate, self._decays = weights, steps, rate, decays
        self._moments = {name: np.zeros((2, weights[name].size), np.float32) for name in weights}
        self._taken = 0

    def step(self, gradients: Mapping[str, np.ndarray]) -> None:
        self._taken += 1
        done = self._taken / self._steps
        rate = self._rate * min(done / _WARM_UP, (1 + np.cos(np.pi * done)) / 2)
        for name, array in self._weights.items():
            values = array.reshape(-1), gradients[name].reshape(-1), self._moments[name]
            _update(*values, self._taken, rate, self._decays.get(name, 0.0))


@fast_kernel
def _update(
    weights: Floats, gradient: Floats, moments: Floats, step: int, rate: float, decay: float
) -> None:
    size = np.float32(rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step))
    kept, means, squares = np.float32(1 - rate * decay), moments[0], moments[1]
    for i in range(len(weights)):
        slope = gradient[i] + np.float32(1e-15)  # keeps idle moments clear of slow subnormals
        means[i] += np.float32(0.1) * (slope - means[i])
        squares[i] += np.float32(0.01) * (slope * slope - squares[i])
        weights[i] = kept * weights[i] - size * means[i] / (np.sqrt(squares[i]) + np.float32(1e-8))
