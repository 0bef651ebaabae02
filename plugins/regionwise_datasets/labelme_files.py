"""One annotation file of the labelme tool (JSON) or of MIT's LabelMe (XML), and its picture."""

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
    """None for a JSON or XML file of some other kind."""
    with core.reading(file, "labelme"):
        return (
            _from_xml(file) if file.suffix.lower() == ".xml" else _from_json(core.read_json(file))
        )


def embedded_photo(file: Path) -> np.ndarray:
    with core.reading(file, "labelme"):
        return core.read_photo(base64.b64decode(core.read_json(file)["imageData"]))


def _from_json(content: Any) -> Annotation | None:
    if not (isinstance(content, dict) and "shapes" in content):
        return None
    found, skipped = [], Counter[str]()
    for it in content["shapes"]:
        kind, points = it.get("shape_type") or "polygon", shapes.points_of(it["points"])
        name = str(it["label"]).strip()
        if kind in ("line", "linestrip", "point", "points"):
            skipped[shapes.NO_AREA] += 1
        elif kind == "mask":
            found.append(Shape(name, kind, points, base64.b64decode(it["mask"])))
        elif kind in ("rectangle", "circle") and len(points) == 2:
            found.append(Shape(name, kind, points))
        elif kind not in ("polygon", "oriented_rectangle", "rotation", "rectangle", "circle"):
            raise ValueError(f"the shape type '{kind}' is unknown")
        elif kind != "circle" and shapes.has_area(points):
            found.append(Shape(name, "polygon", points))
        else:
            skipped[shapes.DEGENERATE] += 1
    size = content.get("imageHeight"), content.get("imageWidth")
    return Annotation(
        str(content.get("imagePath") or ""),
        bool(content.get("imageData")),
        _size(*size),
        found,
        skipped,
    )


def _from_xml(file: Path) -> Annotation | None:
    root = ElementTree.parse(file).getroot()
    if root.tag != "annotation" or root.find("object/bndbox") is not None:  # PASCAL's boxes
        return None

    def text(element: ElementTree.Element, path: str) -> str:
        return (element.findtext(path) or "").strip()

    found, skipped = [], Counter[str]()
    for it in root.findall("object"):
        name = text(it, "name")
        points = shapes.points_of(
            [(text(pt, "x"), text(pt, "y")) for pt in it.findall("polygon/pt")]
        )
        if text(it, "deleted") == "1":
            continue
        if mask := text(it, "segm/mask"):
            found.append(Shape(name, "mask", np.zeros((1, 2)), _mask_file(file, Path(mask).name)))
        elif name and shapes.has_area(points):
            found.append(Shape(name, "polygon", points))
        else:
            skipped[shapes.DEGENERATE] += 1
    size = _size(text(root, "imagesize/nrows"), text(root, "imagesize/ncols"))
    return Annotation(
        f"{text(root, 'folder')}/{text(root, 'filename')}", False, size, found, skipped
    )


def _size(height: Any, width: Any) -> tuple[int, int] | None:
    return (int(height), int(width)) if height and width else None


def _mask_file(annotation: Path, name: str) -> Path:
    """Masks/ mirrors Annotations/, or the mask lies beside its annotation."""
    for folder in annotation.parents:
        mask = folder.parent / "Masks" / annotation.parent.relative_to(folder) / name
        if folder.name.casefold() == "annotations" and mask.exists():
            return mask.absolute()
    return annotation.with_name(name).absolute()


@core.cached
def rasterise(found: list[Shape], keys: list[int], shape: tuple[int, int], file: str) -> core.Runs:
    """As labelme does: in file order, with Pillow, outlines included."""
    with core.reading(file, "labelme"):
        image = Image.fromarray(
            np.full(shapes.checked_shape(shape), shapes.UNPAINTED, np.int32)
        ).copy()
        draw = ImageDraw.Draw(image)
        for it, key in zip(found, keys):
            if it.mask is not None:
                with core.open_image(it.mask, f"a mask of {file}") as mask:
                    rgba = np.asarray(mask.convert("RGBA"))
                inside = Image.fromarray(rgba[..., :3].any(axis=2) & (rgba[..., 3] > 0))
                draw.bitmap(tuple(it.points[0].astype(int).tolist()), inside, key)
            elif it.kind == "circle":
                radius = np.linalg.norm(it.points[1] - it.points[0])
                draw.ellipse([*it.points[0] - radius, *it.points[0] + radius], key, key)
            elif it.kind == "rectangle":
                draw.rectangle([*it.points.min(axis=0), *it.points.max(axis=0)], key, key)
            else:
                draw.polygon(it.points.ravel().tolist(), key, key)
        return core.Runs.encode(np.asarray(image))
