"""A model's result for one photo."""

from collections.abc import Callable
from functools import cached_property

import attrs
import numpy as np

from core.data.runs import Runs
from core.data.samples import mask_of
from core.data.scene import Labelling, Scene, computed


def _as_runs(labels: np.ndarray | Runs) -> Runs:
    return labels.merged() if isinstance(labels, Runs) else Runs.encode(np.asarray(labels))


@attrs.frozen
class RuleChange:
    """An object that a rule gave another class. Classes are positions in the class list."""

    x: int
    y: int
    width: int
    height: int
    area: int
    before: int
    after: int
    line: int  # of the rule
    rule: str


@attrs.frozen(eq=False, repr=False)
class Prediction:
    """The mask that a painter made from a scene and its labelling.

    `labels` is an (H, W) map of class positions, with -1 for none. `probabilities` is (H, W, K),
    or a function that returns it when first asked. Without it, each label counts as certain.
    A painter that knows the `margins` may give them too.
    """

    scene: Scene
    labelling: Labelling
    runs: Runs = attrs.field(alias="labels", converter=_as_runs)
    _probabilities: np.ndarray | Callable[[], np.ndarray] | None = None
    _margins: np.ndarray | None = None
    changes: list[RuleChange] = attrs.field(factory=list, kw_only=True)  # the model sets them

    @property
    def labels(self) -> np.ndarray:
        """(H, W) positions in the class list, and -1 for none."""
        return self.runs.decode()

    @property
    def mask(self) -> np.ndarray:
        """(H, W) class ids. A pixel with no class gets the highest unused id."""
        return mask_of(self.runs, self.scene.classes)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """(H, W, K) float32, in the order of the class list."""
        if self._probabilities is not None:
            return np.asarray(computed(self._probabilities), np.float32)
        count = len(self.scene.classes)
        return np.vstack([np.eye(count), np.full(count, 1 / count)], dtype=np.float32)[self.labels]

    @cached_property
    def margins(self) -> np.ndarray:
        """(H, W) by how much each pixel's label is more probable than the next."""
        if self._margins is not None:
            return self._margins
        best = np.partition(self.probabilities, -2, axis=2)
        return best[..., -1] - best[..., -2]

    def relabelled(self, labels: Runs, term: str) -> "Prediction":
        """With this mask. A region whose middle changes follows, and names `term` as the reason."""
        labelling, anchors = self.labelling, self.scene.regions.anchors
        before, after = self.runs.at(anchors), labels.at(anchors)
        own = np.where((before != after) & (after >= 0), after, labelling.labels)
        # More than any other term, since it had the last word.
        strength = 1 + max(
            (np.abs(other).max() for other in labelling.region_terms.values()), default=0
        )
        terms = labelling.region_terms | {term: strength * (own != labelling.labels)}
        table = labelling.probabilities
        table = table if table is None else led_by(own, table)
        labelling = attrs.evolve(labelling, labels=own, probabilities=table, region_terms=terms)

        def probabilities() -> np.ndarray:
            rows = self.probabilities.reshape(labels.size, -1)
            return led_by(labels.decode().ravel(), rows).reshape(self.probabilities.shape)

        return Prediction(self.scene, labelling, labels, probabilities, self._margins)


def led_by(labels: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return (N, K) probabilities whose most probable classes are the (N,) labels.

    Each label trades places with the best of its row's scores. The label -1 gets even ones.
    """
    table = np.asarray(scores, np.float32) + np.float32(1e-9)
    rows, best = np.arange(len(table)), table.argmax(axis=1)
    highest = table[rows, best]
    table[rows, best] = table[rows, labels]
    table[rows, labels] = highest * np.float32(1.00001)  # wins a tie
    table[labels < 0] = 1
    return table / table.sum(axis=1, keepdims=True)
