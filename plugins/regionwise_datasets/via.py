"""The reader for VGG Image Annotator 1 and 2: a project, or its export as JSON or CSV."""

import json
import math
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import unquote, urlsplit

import attrs

import core
from regionwise_datasets.documents import Annotated, Document, LineReader, read_long_rows
from regionwise_datasets.drawing import Shape
from regionwise_datasets.exports import PhotoFinder
from regionwise_datasets.findings import Findings

_CLASS_WORDS = ("class", "classes", "label", "labels", "name", "type", "category", "object")
_SHAPE_COLUMN = "region_shape_attributes"

Values = dict[str, tuple[str, ...]]  # of a region's attributes; a checkbox can have several
Photos = list[tuple[str, list[tuple[Shape, Values]]]]


@attrs.frozen(kw_only=True)
class Via(LineReader):
    """VGG Image Annotator (JSON or CSV): polygons, rectangles, circles and ellipses."""

    attribute: str | None = None  # the region attribute that holds the class

    suffixes: ClassVar[tuple[str, ...]] = (".json", ".csv")

    def read_documents(
        self, files: list[Path], finder: PhotoFinder, findings: Findings
    ) -> dict[Path, Document]:
        parsed = {file: photos for file, photos in findings.read_each(_read, files) if photos}
        values = [row for photos in parsed.values() for _, found in photos for _, row in found]
        attribute = self._class_attribute(values, next(iter(parsed))) if values else None
        if attribute:
            findings.notes.append(f"Classes are from the region attribute '{attribute}'.")

        def named(shape: Shape, row: Values) -> Shape:
            # Where no attribute has a value, a region's only attribute is itself the class.
            names = row.get(attribute, ()) if attribute else tuple(row) if len(row) == 1 else ()
            return attrs.evolve(shape, names=names)

        return {
            file: Document(
                [Annotated(name, [named(*region) for region in found]) for name, found in photos]
            )
            for file, photos in parsed.items()
        }

    def _class_attribute(self, values: list[Values], file: Path) -> str | None:
        filled = sorted({key for row in values for key in row if row[key]})
        usual = [key for key in filled if key.casefold() in _CLASS_WORDS]
        if self.attribute in filled:
            return self.attribute
        if not self.attribute and len(usual or filled) < 2:
            return next(iter(usual or filled), None)
        raise core.DataError(
            f"{file}: its regions have the attributes {', '.join(filled) or '(none)'}. "
            "Set dataset.attribute=NAME to the one that holds the class."
        )


def _read(file: Path) -> Photos:
    with core.reading(file, "VGG Image Annotator data"):
        content = _from_csv(file) if file.suffix.lower() == ".csv" else core.read_json(file)
        options: dict[str, Any] = {}
        if isinstance(content, dict) and "_via_img_metadata" in content:
            options = (content.get("_via_attributes") or {}).get("region") or {}
            content = content["_via_img_metadata"]
        photos = []
        for record in _members(content):
            if isinstance(record, dict) and "filename" in record and "regions" in record:
                name = str(record["filename"])
                with core.reading(f"{file}: {name}", "VGG Image Annotator data"):
                    found = [
                        (_shape(shape), _values(region.get("region_attributes") or {}, options))
                        for region in _members(record["regions"])
                        if region and (shape := region["shape_attributes"])
                    ]
                photos.append((unquote(urlsplit(name).path) if "://" in name else name, found))
        return photos


def _members(group: Any) -> list[Any]:
    """Version 1 has dictionaries where version 2 has lists."""
    if isinstance(group, dict):
        return list(group.values())
    return group if isinstance(group, list) else []


def _from_csv(file: Path) -> list[dict[str, Any]]:
    """Return a CSV export, which has a row for each region, in the form of a JSON one."""
    rows = read_long_rows(file)
    header = [cell.casefold().lstrip("#").replace(" ", "_") for cell in rows[0]] if rows else []
    regions: dict[tuple[str, str], list[Any]] = {}
    for cells in rows[1:] if _SHAPE_COLUMN in header else []:
        row = dict(zip(header, cells))
        if cells == rows[0]:  # the header again, where exports were joined
            continue
        with core.reading(f"{file}: the row of {row['filename']}", "JSON in its attributes"):
            region = {
                "shape_attributes": json.loads(row[_SHAPE_COLUMN] or "{}"),
                "region_attributes": json.loads(row["region_attributes"] or "{}"),
            }
        regions.setdefault((row["filename"], row.get("file_size", "")), []).append(region)
    return [{"filename": name, "regions": found} for (name, _), found in regions.items()]


def _values(attributes: dict[str, Any], options: dict[str, Any]) -> Values:
    values = {}
    for key, value in attributes.items():
        chosen = [name for name in value if value[name]] if isinstance(value, dict) else [value]
        texts = [str(name).strip() for name in chosen if name is not None]
        # A project describes its options, which matters where their ids are only numbers.
        described = options.get(key, {}).get("options", {})
        names = [(text.isdecimal() and described.get(text)) or text for text in texts if text]
        values[key] = tuple(sorted(names))
    return values


def _shape(fields: dict[str, Any]) -> Shape:
    def numbers(*keys: str) -> list[float]:
        return [float(fields[key]) for key in keys]

    match fields["name"]:
        case "polygon" | "polyline" as kind:
            across, down = fields["all_points_x"], fields["all_points_y"]
            if len(across) != len(down):
                raise ValueError(f"a {kind} has {len(across)} values of x and {len(down)} of y")
            return Shape((), "polygon" if kind == "polygon" else "line", list(zip(across, down)))
        case "rect":
            x, y, width, height = numbers("x", "y", "width", "height")
            return Shape((), "box", [x, y, x + width, y + height])
        case "circle":
            return Shape((), "ellipse", numbers("cx", "cy", "r", "r"))
        case "ellipse":
            degrees = math.degrees(float(fields.get("theta") or 0))
            return Shape((), "ellipse", numbers("cx", "cy", "rx", "ry"), degrees)
        case "point":
            return Shape((), "point", numbers("cx", "cy"))
    raise ValueError(f"the shape type '{fields['name']}' is unknown")
