"""The wrapper that keeps a component's results in the run's store."""

from collections.abc import Callable
from typing import Any, Self

import attrs
import numpy as np

from core.components.guarded import Guarded
from core.data import Features, Photo, Regions, Relations
from core.runtime import cached


@attrs.frozen(eq=False)
class Stored(Guarded):
    """Computes each result once for the same component and the same inputs.

    This is how runs, studies and a cluster's workers share work. Arrays are handed out as copies,
    so that one plugin cannot spoil them for another.
    """

    def segment(self, photo: Photo) -> Regions:
        return self._once(Guarded.segment, photo)

    def extract(self, photo: Photo, regions: Regions) -> Features:
        return self._once(Guarded.extract, photo, regions).copy()

    def scores(self, features: Features) -> np.ndarray:
        return self._once(Guarded.scores, features).copy()

    def relate(self, regions: Regions) -> Relations:
        return self._once(Guarded.relate, regions)

    def _fitted(self, method: str, *arguments: Any) -> Self:
        return _stored_call(Guarded._fitted, self, method, *arguments)

    def _once(self, method: Callable[..., Any], *arguments: Any) -> Any:
        if self.requirements.worth_storing:
            return _stored_call(method, self, *arguments)
        return method(self, *arguments)


@cached
def _stored_call(method: Callable[..., Any], *arguments: Any) -> Any:
    return method(*arguments)
