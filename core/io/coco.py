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
    if isinstance(segmentation["counts"], list):
        segmentation = rle.frPyObjects(segmentation, *shape)
    counts = segmentation["counts"]
    last = (counts.encode() if isinstance(counts, str) else counts)[-1:]
    if not b"0" <= last < b"P":  # a later character would announce one more
        raise ValueError("a mask's counts are cut short")
    mask = rle.decode(segmentation)
    if mask.sum(dtype=np.int64) != rle.area(segmentation):
        raise ValueError("a mask's counts do not add up to its size")
    return mask.view(bool)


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
