"""Painters that look at the photo, so that a mask is finer than its regions."""

from collections.abc import Sequence
from typing import Self

import attrs
import numpy as np
from attrs.validators import ge

import core


@attrs.frozen(kw_only=True)
class Guided:
    """Moves boundaries to the photo's edges. It needs no labels."""

    side: int = attrs.field(default=2048, validator=ge(32))  # a larger photo is reduced to it

    def paint(self, scene: core.Scene, labelling: core.Labelling) -> core.Prediction:
        from regionwise_painters.draft import Draft
        from regionwise_painters.guided import corrections

        draft = Draft.of(scene, labelling, self.side)
        return draft.prediction(*corrections(draft))


@attrs.define(kw_only=True)
class Learned:
    """A small network relabels the pixels that are in doubt, from the photo around each."""

    side: int = attrs.field(default=1600, validator=ge(32))  # a larger photo is reduced to it
    hidden: int = attrs.field(default=32, validator=ge(1))
    steps: int = attrs.field(default=1500, validator=ge(1))  # at most; few labels get fewer
    balance: float = attrs.field(default=0.2, validator=ge(0))  # 1 weighs classes alike
    seed: int = 0

    view: float = core.learned()  # the long side that it works at, at most
    weights: dict[str, np.ndarray] = core.learned()  # none if held-out photos gained nothing

    def fit(
        self,
        context: Sequence[core.LabelledScene],
        tuning: Sequence[core.LabelledScene],
        refiner: core.ContextRefiner,
    ) -> Self:
        from regionwise_painters.training import train

        train(self, context, tuning, refiner)
        return self

    def paint(self, scene: core.Scene, labelling: core.Labelling) -> core.Prediction:
        from regionwise_painters.draft import Draft
        from regionwise_painters.network import corrections

        if self.weights is None:
            raise core.ModelError("learned is not fitted yet.")
        draft = Draft.of(scene, labelling, self.view)
        return draft.prediction(*corrections(draft, self.weights))
