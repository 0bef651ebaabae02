"""The two controls: no directions, and no context at all."""

from collections.abc import Sequence
from typing import Self

import attrs

import core


@attrs.frozen
class NoDirections:
    """All pairs with no direction: the gain that remains is not spatial."""

    requirements = core.Requirements(max_regions=1_000)

    def relate(self, regions: core.Regions) -> core.Relations:
        return core.Relations.undirected(core.all_pairs(len(regions)))


@attrs.frozen
class NoRefiner:
    """Keeps the classifier's labels."""

    def fit(
        self, context: Sequence[core.LabelledScene], tuning: Sequence[core.LabelledScene]
    ) -> Self:
        return self

    def refine(self, scene: core.Scene) -> core.Labelling:
        return core.Labelling(scene.visual)
