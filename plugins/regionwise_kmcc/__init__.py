"""K-means with a connectivity constraint (Mezaris, Kompatsiaris and Strintzis, 2004)."""

import attrs
from attrs.validators import ge, gt, lt, optional

import core


@attrs.frozen(kw_only=True)
class Kmcc:
    """The paper's segmenter: about a dozen connected regions of similar colour and texture."""

    reduction: int | None = attrs.field(default=None, validator=optional(ge(1)))  # null: by size
    working_pixels: int = attrs.field(default=20_000, validator=ge(64))  # of the reduced image
    block: int = attrs.field(default=6, validator=ge(2))  # side of blocks and texture windows
    texture_weight: float = attrs.field(default=2.0, validator=ge(0))
    spatial_weight: float = attrs.field(default=0.2, validator=ge(0))
    seed_distance: float = attrs.field(default=0.4, validator=gt(0))  # of the largest distance
    filter_share: float = 0.65  # smooth colour where texture reaches this share of its maximum
    filter_floor: float = 14.0  # but never where texture is weaker than this
    merge_distances: tuple[float, float, float] = (7.5, 10.0, 15.0)  # low to high contrast
    contrast_levels: tuple[float, float] = (25.0, 75.0)
    min_area: float = attrs.field(default=0.009, validator=[gt(0), lt(1)])  # of the image
    tolerance: float = 1.0  # stop when no centre moves further
    passes: int = attrs.field(default=12, validator=ge(1))

    def segment(self, photo: core.Photo) -> core.Regions:
        from regionwise_kmcc.segmentation import segment

        return core.Regions.renumbered(segment(photo.pixels, self))
