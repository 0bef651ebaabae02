"""A model's result for one photo."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from core.data.runs import Runs
from core.data.samples import id_table
from core.data.scene import Labelling, Scene, computed


def _as_runs(labels: np.ndarray | Runs) -> Runs:
    return labels.merged() if isinstance(labels, Runs) else Runs.encode(np.asarray(labels))


@attrs.frozen(eq=False, repr=False)
class Prediction:
    """The mask that a painter made from a scene and its labelling.

    `labels` is an (H, W) map of class positions, with -1 for none. `probabilities` is (H, W, K),
    or a function that returns it when first asked. Without it, each label counts as certain.
    """

    scene: Scene
    labelling: Labelling
    runs: Runs = attrs.field(alias="labels", converter=_as_runs)
    _probabilities: np.ndarray | Callable[[], np.ndarray] | None = None

    @property
    def labels(self) -> np.ndarray:
        """(H, W) positions in the class list, and -1 for none."""
        return self.runs.decode()

    @property
    def mask(self) -> np.ndarray:
        """(H, W) class ids. A pixel with no class gets the highest unused id."""
        return self.runs.with_values(id_table(self.scene.classes)[self.runs.values]).decode()

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(H, W, K) float32, in the order of the class list."""
        if self._probabilities is not None:
            return np.asarray(computed(self._probabilities), np.float32)
        count = len(self.scene.classes)
        return np.vstack([np.eye(count), np.full(count, 1 / count)], dtype=np.float32)[self.labels]
