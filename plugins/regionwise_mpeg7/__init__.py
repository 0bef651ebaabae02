"""The paper's four MPEG-7 descriptors, as the standard's reference software computes them."""

import attrs
import numpy as np

import core


@attrs.frozen
class Mpeg7:
    """433 values: Scalable Color, Homogeneous Texture, Region Shape and Edge Histogram."""

    requirements = core.Requirements(max_regions=2_000)

    def extract(self, photo: core.Photo, regions: core.Regions) -> np.ndarray:
        from regionwise_mpeg7 import colour, edges, shape, texture

        pixels, label_map = photo.pixels, regions.label_map
        codes = [
            colour.quantise(colour.measure(pixels, regions)),
            texture.quantise(texture.measure(pixels, label_map, len(regions))),
            shape.quantise(shape.measure(regions)),
            edges.quantise(edges.measure(pixels, label_map, regions.boxes)),
        ]
        return np.hstack(codes, dtype=np.float32)
