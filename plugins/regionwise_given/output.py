"""One photo's attachment, as scores or as hard labels."""

from collections.abc import Sequence

import attrs
import numpy as np

_SLACK = 0.01  # for float16 and for rounded tables


@attrs.frozen(eq=False)
class Scores:
    values: np.ndarray  # (C, h, w) for pixels, or (C, N) for regions
    columns: Sequence[str] = ()  # the classes, if a table names them
    layout: str = "auto"
    numbers: np.ndarray | None = None  # of the regions, if a table has them

    @property
    def channel_count(self) -> int:
        """A two-class model's single channel stands for two."""
        return 2 if self.is_single else len(self.values)

    @property
    def is_single(self) -> bool:
        return len(self.values) == 1 and self.values.ndim == 3

    @property
    def in_range(self) -> bool:
        return bool(-_SLACK < self.values.min() <= self.values.max() < 1 + _SLACK)

    @property
    def sum_to_one(self) -> bool:
        return self.in_range and np.allclose(self.values.sum(axis=0), 1, atol=5 * _SLACK)

    @property
    def kind(self) -> str:
        if self.in_range:
            return "probabilities" if self.sum_to_one or self.is_single else "independent"
        return "logits" if self.values.min() < 0 else "doubtful"

    def probabilities(self, logits: bool) -> np.ndarray:
        values = self.values
        if self.is_single:
            values = np.concatenate([np.zeros_like(values) if logits else 1 - values, values])
        if logits:
            values = np.exp(values - values.max(axis=0))
            values /= values.sum(axis=0)
        return values


@attrs.frozen(eq=False)
class Labels:
    values: np.ndarray  # (h, w) class positions, -1 for no answer, and K + i for `unknown[i]`
    unknown: list[int]  # ids or packed colours of no class
