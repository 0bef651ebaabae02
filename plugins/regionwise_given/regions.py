"""Region maps, and Segment Anything's masks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from attrs.validators import ge, le

import core
from regionwise_given.arrays import attachment, is_picture


@attrs.frozen(kw_only=True)
class GivenRegions:
    """Regions from attachments.regions: a map of region numbers, or masks that may overlap."""

    # Gaps between masks become regions; those under this share of the image join a neighbour.
    min_gap: float = attrs.field(default=0.002, validator=[ge(0), le(1)])
    requirements = core.Requirements(needs_attachment="regions")

    def segment(self, photo: core.Photo) -> core.Regions:
        numbers, from_masks = region_numbers(photo)
        labels = numbers.decode()
        return core.Regions.renumbered(_filled(labels, self.min_gap) if from_masks else labels)


@core.cached
def region_numbers(photo: core.Photo) -> tuple[core.Runs, bool]:
    """The file's own region numbers (for masks, their positions), and whether it held masks."""
    source, name = attachment(photo, "regions")
    with core.reading(name, "as regions"):
        masks = _listed_masks(source)
        if masks is None and is_picture(source):
            source = core.read_mask(source).runs.decode()
        array = core.load_array(source) if masks is None else np.empty(0)
        if (
            array.ndim in (3, 4)
            and array.shape[-1] > 1
            and (array.dtype == bool or len(array) != 1)
        ):
            masks = iter(array.reshape(-1, *array.shape[-2:]))
        if masks is not None:
            return core.Runs.encode(_smaller_on_top(masks, photo, name)), True
        array = array.reshape([side for side in array.shape if side > 1 or array.ndim == 2])
        if array.dtype.kind == "f" and not (array == np.rint(array)).all():
            raise ValueError("region numbers must be whole numbers")
        return core.Runs.encode(core.fitted_to(array.astype(np.int64), photo.shape, name)), False


def _listed_masks(source: Any) -> Iterator[np.ndarray] | None:
    """Segment Anything's three forms: its Python list, its JSON, and its folder of PNGs."""
    if isinstance(source, Path) and source.is_dir():
        files = core.visible_files(source)
        files = list(filter(is_picture, files))
        files.sort(key=lambda file: (len(file.name), file))
        return (core.read_mask(file).runs.decode() > 0 for file in files)
    if isinstance(source, Path) and source.suffix.lower() == ".json":
        content = core.read_json(source)
        source = content["annotations"] if isinstance(content, dict) else content
    if not isinstance(source, list):
        return None
    masks = (mask.get("segmentation", mask) if isinstance(mask, dict) else mask for mask in source)
    return (
        core.decode_segmentation(mask, mask["size"]) if isinstance(mask, dict) else np.asarray(mask)
        for mask in masks
    )


def _smaller_on_top(masks: Iterable[np.ndarray], photo: core.Photo, name: str) -> np.ndarray:
    def covered(mask: np.ndarray) -> np.ndarray:
        if mask.dtype != bool and len(np.unique(mask)) > 2:
            raise ValueError("each mask must have two values")
        return core.fitted_to(mask > 0, photo.shape, name)

    return core.paint_smaller_on_top(photo.shape, enumerate(map(covered, masks)), -1)


def _filled(labels: np.ndarray, min_gap: float) -> np.ndarray:
    from scipy import ndimage

    gaps, _ = ndimage.label(labels < 0)
    large = np.bincount(gaps.ravel()) >= min_gap * labels.size
    labels = np.where((gaps > 0) & large[gaps], labels.max() + gaps, labels)
    if (labels < 0).any():
        nearest = ndimage.distance_transform_edt(
            labels < 0, return_distances=False, return_indices=True
        )
        labels = labels[tuple(nearest)]
    return labels
