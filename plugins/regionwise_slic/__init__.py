"""SLIC superpixels, from scikit-image."""

import attrs
import numpy as np
from attrs.validators import ge, gt

import core


@attrs.frozen(kw_only=True)
class Slic:
    """Compact superpixels of about equal size."""

    regions: int = attrs.field(default=16, validator=ge(1))  # a target; SLIC often finds fewer
    compactness: float = attrs.field(default=10.0, validator=gt(0))
    side: int = attrs.field(default=640, validator=ge(16))  # larger photos are reduced to this

    def segment(self, photo: core.Photo) -> core.Regions:
        from PIL import Image
        from skimage.segmentation import slic

        reduced = np.asarray(core.thumbnail(photo.pixels, self.side), np.float32) / 255
        labels = slic(reduced, self.regions, self.compactness, sigma=1, start_label=0)
        image = Image.fromarray(labels.astype(np.int32))
        full = image.resize(photo.shape[::-1], Image.Resampling.NEAREST)
        return core.Regions.renumbered(np.asarray(full))
