"""The scale that a model learned, and how a photo of another size is brought to it."""

import math
from typing import Literal

import attrs
import numpy as np

from core.components.guarded import Guarded
from core.data import Photo
from core.errors import ConfigError
from core.pipeline.familiarity import learn_looks, strangeness
from core.pipeline.tiles import Shape, Tiling

View = Literal["auto", "whole"] | int

_LARGER = 1.4  # times the usual size, from which a photo's scale is in doubt
# Added to the strangeness of a scale that is neither the usual one nor the whole photo, and of
# one at which the photo is narrower than any in training, as a row of photos would be.
_UNUSUAL, _NARROW = 0.05, 0.15


def checked_view(view: View) -> View:
    if view not in ("auto", "whole") and not (isinstance(view, int) and view >= 32):
        raise ConfigError(f"view must be auto, whole or at least 32 pixels, not {view!r}.")
    return view


@attrs.frozen(eq=False)
class Scale:
    """A view is as much of a photo as the components take in at once, measured in pixels."""

    sides: tuple[float, ...] = ()  # the shortest, usual and longest of the training photos
    narrowest: int = 0  # of their short sides
    view: float | None = None  # that the model learned; None if it sees each photo whole
    tile: Shape | None = None  # then the usual photo's shape
    looks: np.ndarray | None = None  # from `learn_looks`, if the features can tell scales apart
    setting: View = attrs.field(default="auto", converter=checked_view)  # the user's

    @classmethod
    def learn(cls, photos: list[Photo], view: float | None, features: Guarded) -> "Scale":
        ordered = sorted(photos, key=lambda photo: (photo.view, photo.shape))
        shortest, usual, longest = (ordered[at] for at in (0, len(ordered) // 2, -1))
        return cls(
            (shortest.view, usual.view, longest.view),
            min(min(photo.shape) for photo in photos),
            view,
            None if view else usual.shape,
            learn_looks(features, photos, view) if features.requirements.sees else None,
        )

    @property
    def notes(self) -> list[str]:
        note = f"Photos are seen in tiles, at view={self.view:.0f} pixels." if self.view else None
        return [note] if note else []

    def set_to(self, setting: View) -> "Scale":
        return attrs.evolve(self, setting=setting)

    def tiling(self, photo: Photo, features: Guarded) -> Tiling:
        """Choose the photo's scale, unless the user did, and cut it into tiles."""
        if self.setting == "whole":
            return self._at(photo, photo.view)
        if self.setting != "auto":
            return self._at(photo, self.setting)
        if not self.sides or features.requirements.needs_attachment:
            return Tiling.whole(photo)
        views, expected = self._candidates(photo)
        is_unusual = photo.view > _LARGER * self.sides[2]
        view = expected
        if len(views) > 1 and self.looks is not None:
            factors = np.divide(views, self._usual)
            doubts = _UNUSUAL * ((factors != 1) & np.not_equal(views, expected))
            doubts += _NARROW * (min(photo.shape) / factors < self.narrowest / _LARGER)
            doubts += strangeness(self.looks, features, photo, views, self._usual)
            view = views[doubts.argmin()]
        tiling = self._at(photo, view)
        if view == expected and not is_unusual:
            return tiling
        return attrs.evolve(tiling, note=self._note(view, len(tiling.tiles)))

    @property
    def _usual(self) -> float:
        return self.view or self.sides[1]

    def _candidates(self, photo: Photo) -> tuple[list[float], float]:
        """The views that could be right, and the one that is expected of such a photo."""
        if self.view:
            doublings = math.floor(math.log2(max(1.1 * photo.view / self.sides[0], 1)))
            return [self.view * 2**power for power in range(doublings + 1)], self.view
        doublings = math.ceil(math.log2(photo.view / _LARGER / self._usual))
        return [*(self._usual * 2**power for power in range(doublings)), photo.view], photo.view

    def _at(self, photo: Photo, view: float) -> Tiling:
        if not self.sides:  # a model that has no record of its training photos
            is_whole = view >= photo.view
            return Tiling.whole(photo) if is_whole else Tiling.of(photo, view)
        reduction = view / self._usual if view > _LARGER * (self.view or self.sides[2]) else 1
        if view == photo.view and reduction == 1:
            return Tiling.whole(photo)
        if view == photo.view:
            return Tiling.of(photo, view / reduction, photo.shape, reduction)
        if not self.tile:
            return Tiling.of(photo, view / reduction, None, reduction)
        height, width = (round(side * view / reduction / self._usual) for side in self.tile)
        return Tiling.of(photo, view / reduction, (height, width), reduction)

    def _note(self, view: float, tiles: int) -> str:
        if self.looks is None:
            return (
                "is much larger than the training photos, and is taken as the same kind of view. "
                f"If it covers more ground, set view={self._usual:.0f}."
            )
        factor = view / self._usual
        meaning = f"the same kind of view in {factor:.3g} times the pixels across"
        meaning = "more ground at the training photos' scale" if factor == 1 else meaning
        in_tiles = f", in {tiles:,} tiles" if tiles > 1 else ""
        return f"is taken as {meaning}{in_tiles} (view={view:.0f})."
