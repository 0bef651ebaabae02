"""Parsing one annotation file of labelme (JSON) or MIT's LabelMe (XML)."""

import base64
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import attrs
import numpy as np

import core
from regionwise_datasets import shapes
from regionwise_datasets.drawing import Kind, Patch, Shape, Size, has_area, points_of

_STROKES: dict[str, Kind] = {
    "line": "line",
    "linestrip": "line",
    "point": "point",
    "points": "point",
}


@attrs.frozen(eq=False)
class Annotation:
    photo: str  # as written in the file
    embedded: bool
    shape: tuple[int, int] | None
    shapes: list[Shape]
    skipped: Counter[str]


def read_annotation(file: Path, lines: bool) -> Annotation | None:
    """Parse the file, or return None if it is some other kind of JSON or XML."""
    with core.reading(file, "labelme"):
        if file.suffix.lower() == ".xml":
            return _from_xml(file)
        return _from_json(core.read_json(file), lines)


def embedded_photo(file: Path) -> np.ndarray:
    with core.reading(file, "labelme"):
        return core.read_photo(base64.b64decode(core.read_json(file)["imageData"]))


def _from_json(content: Any, lines: bool) -> Annotation | None:
    if not (isinstance(content, dict) and "shapes" in content):
        return None
    found, skipped = [], Counter[str]()
    for record in content["shapes"]:
        kind, points = record.get("shape_type") or "polygon", points_of(record["points"])
        names = (str(record["label"]).strip(),)
        if kind in _STROKES and not lines:
            skipped["line or point"] += 1
        elif kind in _STROKES:
            found.append(Shape(names, _STROKES[kind], points))
        elif kind == "mask":
            left, top = points[0].astype(int).tolist()
            mask = partial(_picture, base64.b64decode(record["mask"]), left, top)
            found.append(Shape(names, "mask", mask=mask))
        elif kind in ("rectangle", "circle") and len(points) == 2:
            found.append(Shape(names, "box" if kind == "rectangle" else "circle", points))
        elif kind not in ("polygon", "oriented_rectangle", "rotation", "rectangle", "circle"):
            raise ValueError(f"the shape type '{kind}' is unknown")
        elif kind != "circle" and has_area(points):
            found.append(Shape(names, "polygon", points))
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
        points = points_of([(text(corner, "x"), text(corner, "y")) for corner in corners])
        if text(element, "deleted") == "1":
            continue
        if mask := text(element, "segm/mask"):
            picture = partial(_picture, _mask_file(file, Path(mask).name), 0, 0)
            found.append(Shape((name,), "mask", mask=picture))
        elif name and has_area(points):
            found.append(Shape((name,), "polygon", points))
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


def _picture(source: bytes | Path, left: int, top: int, size: Size) -> Patch:
    with core.open_image(source, source if isinstance(source, Path) else "its mask") as mask:
        rgba = np.asarray(mask.convert("RGBA"))
    return left, top, rgba[..., :3].any(axis=2) & (rgba[..., 3] > 0)
