"""Parsing and drawing one annotation file of labelme (JSON) or MIT's LabelMe (XML)."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import attrs
import numpy as np
from PIL import Image, ImageDraw

import core
from regionwise_datasets import shapes


@attrs.frozen(eq=False)
class Shape:
    name: str
    kind: str  # polygon, rectangle, circle or mask
    points: np.ndarray  # for a mask, the first is its corner
    mask: bytes | Path | None = None


@attrs.frozen(eq=False)
class Annotation:
    photo: str  # as written in the file
    embedded: bool
    shape: tuple[int, int] | None
    shapes: list[Shape]
    skipped: Counter[str]


def read_annotation(file: Path) -> Annotation | None:
    """Parse the file, or return None if it is some other kind of JSON or XML."""
    with core.reading(file, "labelme"):
        if file.suffix.lower() == ".xml":
            return _from_xml(file)
        return _from_json(core.read_json(file))


def embedded_photo(file: Path) -> np.ndarray:
    with core.reading(file, "labelme"):
        return core.read_photo(base64.b64decode(core.read_json(file)["imageData"]))


def _from_json(content: Any) -> Annotation | None:
    if not (isinstance(content, dict) and "shapes" in content):
        return None
    found, skipped = [], Counter[str]()
    for record in content["shapes"]:
        kind, points = record.get("shape_type") or "polygon", shapes.points_of(record["points"])
        name = str(record["label"]).strip()
        if kind in ("line", "linestrip", "point", "points"):
            skipped[shapes.NO_AREA] += 1
        elif kind == "mask":
            found.append(Shape(name, kind, points, base64.b64decode(record["mask"])))
        elif kind in ("rectangle", "circle") and len(points) == 2:
            found.append(Shape(name, kind, points))
        elif kind not in ("polygon", "oriented_rectangle", "rotation", "rectangle", "circle"):
            raise ValueError(f"the shape type '{kind}' is unknown")
        elif kind != "circle" and shapes.has_area(points):
            found.append(Shape(name, "polygon", points))
        else:
            skipped[shapes.DEGENERATE] += 1
    photo, embedded = str(content.get("imagePath") or ""), bool(content.get("imageData"))
    size = _size(content.get("imageHeight"), content.get("imageWidth"))
    return Annotation(photo, embedded, size, found, skipped)


def _from_xml(file: Path) -> Annotation | None:
    root = ElementTree.parse(file).getroot()
    if root.tag != "annotation" or root.find("object/bndbox") is not None:  # PASCAL's boxes
        return None

    def text(element: ElementTree.Element, path: str) -> str:
        return (element.findtext(path) or "").strip()

    found, skipped = [], Counter[str]()
    for element in root.findall("object"):
        name = text(element, "name")
        corners = element.findall("polygon/pt")
        points = shapes.points_of([(text(corner, "x"), text(corner, "y")) for corner in corners])
        if text(element, "deleted") == "1":
            continue
        if mask := text(element, "segm/mask"):
            found.append(Shape(name, "mask", np.zeros((1, 2)), _mask_file(file, Path(mask).name)))
        elif name and shapes.has_area(points):
            found.append(Shape(name, "polygon", points))
        else:
            skipped[shapes.DEGENERATE] += 1
    size = _size(text(root, "imagesize/nrows"), text(root, "imagesize/ncols"))
    photo = f"{text(root, 'folder')}/{text(root, 'filename')}"
    return Annotation(photo, False, size, found, skipped)


def _size(height: Any, width: Any) -> tuple[int, int] | None:
    return (int(height), int(width)) if height and width else None


def _mask_file(annotation: Path, name: str) -> Path:
    """Find a mask in the Masks/ tree that mirrors Annotations/, or else beside the annotation."""
    for folder in annotation.parents:
        mask = folder.parent / "Masks" / annotation.parent.relative_to(folder) / name
        if folder.name.casefold() == "annotations" and mask.exists():
            return mask.absolute()
    return annotation.with_name(name).absolute()


@core.cached
def rasterise(found: list[Shape], keys: list[int], shape: tuple[int, int], file: str) -> core.Runs:
    """Draw the shapes as labelme does: in file order, with Pillow, outlines included."""
    with core.reading(file, "labelme"):
        blank = np.full(shapes.checked_shape(shape), shapes.UNPAINTED, np.int32)
        image = Image.fromarray(blank).copy()
        draw = ImageDraw.Draw(image)
        for area, key in zip(found, keys):
            if area.mask is not None:
                with core.open_image(area.mask, f"a mask of {file}") as mask:
                    rgba = np.asarray(mask.convert("RGBA"))
                inside = Image.fromarray(rgba[..., :3].any(axis=2) & (rgba[..., 3] > 0))
                draw.bitmap(tuple(area.points[0].astype(int).tolist()), inside, key)
            elif area.kind == "circle":
                radius = np.linalg.norm(area.points[1] - area.points[0])
                draw.ellipse([*area.points[0] - radius, *area.points[0] + radius], key, key)
            elif area.kind == "rectangle":
                draw.rectangle([*area.points.min(axis=0), *area.points.max(axis=0)], key, key)
            else:
                draw.polygon(area.points.ravel().tolist(), key, key)
        return core.Runs.encode(np.asarray(image))
