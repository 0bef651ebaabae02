"""A model for photos of any size: it labels tile after tile, at the scale that it learned."""

import attrs
import numpy as np

from core.data import Photo, Runs, led_by
from core.pipeline.model import Model
from core.pipeline.ruled import RuledCanvas
from core.pipeline.tiles import Tiling, fading
from core.rules.rules import Rules


@attrs.frozen(eq=False)
class Tiled:
    """A model and one photo."""

    model: Model
    tiling: Tiling

    @classmethod
    def of(cls, model: Model, photo: Photo) -> "Tiled":
        return cls(model, model.scale.tiling(model.as_trained(photo), model.features))

    @property
    def for_tiles(self) -> Model:
        """The model without its rules, which hold for the whole photo."""
        return attrs.evolve(self.model, rules=Rules()) if self.model.rules else self.model

    def labels(self) -> Runs:
        """The class positions at the photo's size, and -1 for none."""
        return self.canvas().mask()

    def canvas(self) -> RuledCanvas:
        """With all tiles added."""
        canvas = RuledCanvas(self.tiling, self.model.rules)
        for tile, prediction in self.tiling.map(self.for_tiles.predict):
            canvas.add(tile, prediction)
        return canvas

    def probabilities(self) -> np.ndarray:
        """(H, W, K) float32, whose most probable classes are the `labels`."""
        canvas, shape = RuledCanvas(self.tiling, self.model.rules), self.tiling.photo.shape
        total = np.zeros((*self.tiling.shape, len(self.model.classes)), np.float32)
        for tile, prediction in self.tiling.map(self.for_tiles.predict):
            canvas.add(tile, prediction)
            top, left, bottom, right = tile.box
            total[top:bottom, left:right] += prediction.probabilities * fading(tile)[..., None]
        if self.tiling.shape != shape:
            import cv2

            total = np.dstack(
                [cv2.resize(plane, shape[::-1]) for plane in np.moveaxis(total, 2, 0)]
            )
        labels = canvas.mask().decode().ravel()
        return led_by(labels, total.reshape(len(labels), -1)).reshape(*shape, -1)
