"""The reader for "CVAT for images", CVAT's own XML."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import ClassVar
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import attrs
import numpy as np

import core
from regionwise_datasets import layout
from regionwise_datasets.documents import Annotated, Document, LineReader
from regionwise_datasets.drawing import Kind, Patch, Shape, Size, checked_size
from regionwise_datasets.exports import PhotoFinder
from regionwise_datasets.findings import Findings

_FROM_POINTS: dict[str, Kind] = {"polygon": "polygon", "polyline": "line", "points": "point"}
_NO_AREA = ("tag", "skeleton", "cuboid", "points")


@attrs.frozen(kw_only=True)
class Cvat(LineReader):
    """CVAT for images (XML): polygons, masks, ellipses and boxes, stacked by their z_order."""

    suffixes: ClassVar[tuple[str, ...]] = (".xml",)

    def read_documents(
        self, files: list[Path], finder: PhotoFinder, findings: Findings
    ) -> dict[Path, Document]:
        found = findings.read_each(_read, files)
        return {file: _with_parts(document) for file, document in found if document}


def _with_parts(document: Document) -> Document:
    """Beside subsets for validation or testing alone, the default one is for training."""
    parts = {layout.part_of_folder(photo.subset) for photo in document.photos}
    if "train" in parts or not any(parts):
        return document
    photos = [
        attrs.evolve(photo, subset="train") if photo.subset in ("", "default") else photo
        for photo in document.photos
    ]
    return attrs.evolve(document, photos=photos)


def _read(file: Path) -> Document | None:
    with core.reading(file, "CVAT XML"):
        root = ElementTree.parse(file).getroot()
        if root.tag != "annotations":
            return None
        if root.find("track") is not None:
            raise core.DataError(
                f'{file}: it is "CVAT for video", with tracks. Export "CVAT for images" instead.'
            )
        declared = {
            label.findtext("name", "").strip(): core.parse_colour(label.findtext("color", ""))
            for label in root.findall("meta/*/labels/label")
            if label.findtext("type") not in _NO_AREA and not label.findtext("parent")
        }
        skipped = Counter[str]()
        photos = [_photo(file, image, skipped) for image in root.findall("image")]
        return Document(photos, declared, skipped)


def _photo(file: Path, image: Element, skipped: Counter[str]) -> Annotated:
    name, shapes = image.attrib["name"], []
    with core.reading(f"{file}: {name}", "CVAT XML"):
        for element in sorted(image, key=lambda element: int(element.get("z_order", 0))):
            if element.tag in ("skeleton", "cuboid"):
                skipped[element.tag] += 1
            elif element.tag != "tag" and element.get("outside") != "1":
                shapes.append(_shape(element))
        height, width = (int(image.get(side) or 0) for side in ("height", "width"))
        size = checked_size((height, width)) if height or width else None
        return Annotated(name, shapes, size, image.get("subset", ""))


def _shape(element: Element) -> Shape:
    fields = element.attrib
    names, degrees = (fields["label"].strip(),), fields.get("rotation") or 0
    if element.tag in _FROM_POINTS:
        points = [pair.split(",") for pair in fields["points"].split(";") if pair.strip()]
        return Shape(names, _FROM_POINTS[element.tag], points)
    if element.tag == "box":
        return Shape(names, "box", [fields[key] for key in ("xtl", "ytl", "xbr", "ybr")], degrees)
    if element.tag == "ellipse":
        return Shape(names, "ellipse", [fields[key] for key in ("cx", "cy", "rx", "ry")], degrees)
    if element.tag == "mask":
        box = [int(float(fields[key])) for key in ("left", "top", "width", "height")]
        return Shape(names, "mask", mask=partial(_decode, fields["rle"], box))
    raise ValueError(f"the shape type '{element.tag}' is unknown")


def _decode(text: str, box: list[int], size: Size) -> Patch:
    """Run lengths alternate between outside and inside, along the rows of the object's box."""
    counts, (left, top, width, height) = [int(count) for count in text.split(",")], box
    if sum(counts) == (width + 1) * (height + 1):  # sides written as right - left, bottom - top
        width, height = width + 1, height + 1
    checked_size((height, width))
    if sum(counts) != width * height or min(counts) < 0:
        raise ValueError(f"a mask's run lengths do not fill its box of {width}x{height}")
    return left, top, np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(height, width)
