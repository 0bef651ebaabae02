"""COCO's encodings of a mask, through pycocotools."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from core.data import Class
from core.limits import MAX_PIXELS


def decode_segmentation(segmentation: Any, shape: tuple[int, int]) -> np.ndarray:
    """Return the (H, W) boolean mask of polygons, a list of counts or a string of counts.

    pycocotools trusts its input, so whatever it would misread raises `ValueError` here.
    """
    from pycocotools import mask as rle

    if not (min(shape) > 0 and shape[0] * shape[1] <= MAX_PIXELS):
        raise ValueError(f"a size of {shape} is not possible")
    if isinstance(segmentation, list):
        if not all((np.abs(polygon) < 4 * max(shape)).all() for polygon in segmentation):
            raise ValueError("a polygon lies far outside its image")
        return rle.decode(rle.merge(rle.frPyObjects(segmentation, *shape))).view(bool)
    if tuple(segmentation["size"]) != tuple(shape):
        raise ValueError(f"a mask of size {segmentation['size']} is in an image of size {shape}")
    written = segmentation["counts"]
    counts = np.array(written) if isinstance(written, list) else _unpacked(written)
    if counts.sum() != shape[0] * shape[1] or not 0 <= counts.min() <= counts.max() <= MAX_PIXELS:
        raise ValueError("a mask's counts do not add up to its size")
    if isinstance(written, list):
        segmentation = rle.frPyObjects(segmentation, *shape)
    return rle.decode(segmentation).view(bool)


def _unpacked(text: str | bytes) -> np.ndarray:
    """Return a string's counts, which pycocotools does not expose.

    A character holds five bits of a signed number, and a sixth if more follow. From the fourth on,
    a number is the difference from the count two before.
    """
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8) - np.int64(48)
    if not len(codes) or codes[-1] & 32 or not 0 <= codes.min() <= codes.max() < 64:
        raise ValueError("a mask's counts are cut short or damaged")
    ends = np.flatnonzero(codes < 32)
    starts = np.r_[0, ends[:-1] + 1]
    places = np.arange(len(codes)) - np.repeat(starts, ends - starts + 1)
    digits = np.where(codes < 32, (codes ^ 16) - 16, codes & 31)
    counts = np.add.reduceat(digits << 5 * places, starts)
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts


def coco_annotations(mask: np.ndarray, classes: Sequence[Class]) -> list[dict[str, Any]]:
    """One run-length annotation for each class in a mask of ids."""
    from pycocotools import mask as rle

    mask = np.asfortranarray(mask)
    annotations = []
    for class_id in sorted({kind.id for kind in classes} & set(np.unique(mask).tolist())):
        encoded: Any = rle.encode((mask == class_id).view(np.uint8))
        annotations.append(
            {
                "category_id": class_id,
                "segmentation": {"size": encoded["size"], "counts": encoded["counts"].decode()},
                "area": int(rle.area(encoded)),
                "bbox": rle.toBbox(encoded).tolist(),
                "iscrowd": 1,
            }
        )
    return annotations


def coco_document(
    entries: Iterable[tuple[str, tuple[int, ...], list[dict[str, Any]]]], classes: Sequence[Class]
) -> dict[str, Any]:
    """A whole COCO file, from each photo's file name, shape and annotations."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, (name, (height, width), found) in enumerate(entries, 1):
        images.append({"id": number, "file_name": name, "height": height, "width": width})
        for annotation in found:
            annotations.append({"id": len(annotations) + 1, "image_id": number} | annotation)
    categories = [{"id": kind.id, "name": kind.name} for kind in classes]
    document = {"images": images, "annotations": annotations, "categories": categories}
    return {"info": {"description": "model-labelled"}} | document
