"""The reader for Label Studio's JSON and JSON-MIN exports."""

import base64
import re
from collections import defaultdict
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, Literal
from urllib.parse import parse_qs, unquote, urlsplit

import attrs

import core
from regionwise_datasets.documents import Annotated, Document, DocumentReader
from regionwise_datasets.drawing import Shape, Size, Style, checked_size
from regionwise_datasets.exports import PhotoFinder
from regionwise_datasets.findings import Findings
from regionwise_datasets.labelstudio_brush import decode_brush

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}-|^[0-9a-f]{8}-")
_GEOMETRY = ("rle", "points", "x", "y", "width", "height", "radiusX", "radiusY", "rotation")

Record = dict[str, Any]


@attrs.frozen(kw_only=True)
class LabelStudio(DocumentReader):
    """Label Studio (JSON or JSON-MIN): polygons, brushes, rectangles and ellipses."""

    several: Literal["ask", "newest", "oldest"] = "ask"  # annotations of one task that differ

    def style(self) -> Style:
        return Style(percent=True)

    def read_documents(
        self, files: list[Path], finder: PhotoFinder, findings: Findings
    ) -> dict[Path, Document]:
        uploaded_as = defaultdict(set)
        for path in finder.photos:  # an upload loses its spaces and punctuation
            uploaded_as[re.sub(r"[^-\w.]", "", path.stem.replace(" ", "_"))].add(path.name)
        documents = {}
        for file, tasks in findings.read_each(_read, files):
            photos = []
            for versions in tasks:
                photo = versions[0 if self.several == "oldest" else -1]
                if self.several == "ask" and any(
                    photo.shapes != other.shapes for other in versions
                ):
                    message = f"has {len(versions)} annotations of {photo.name} that differ."
                    remedy = "Set dataset.several=newest or oldest, or mark one as ground truth."
                    findings.error("several annotations", file, message, remedy)
                if "/upload/" in photo.name and not finder.index.find(photo.name):
                    original = _UPLOAD_PREFIX.sub("", PureWindowsPath(photo.name).name)
                    names = uploaded_as[Path(original).stem]
                    renamed = len(names) == 1 and not finder.index.find(original)
                    photo = attrs.evolve(photo, name=min(names) if renamed else original)
                photos.append(photo)
            documents[file] = Document(photos)
        return documents


def _read(file: Path) -> list[list[Annotated]]:
    """Return each labelled task's annotations, oldest first."""
    content = core.read_json(file)
    records = content if isinstance(content, list) else [content]
    with core.reading(file, "Label Studio JSON"):
        tasks = _tasks([record for record in records if isinstance(record, dict)])
        found = []
        for task in tasks:
            with core.reading(f"{file}: task {task.get('id')}", "Label Studio JSON"):
                found.append([_photo(task["data"], work["result"]) for work in _submitted(task)])
        if tasks and not any(found):
            raise core.DataError(
                f"{file}: no task has a submitted annotation. Predictions are not taken as truth."
            )
        return [versions for versions in found if versions]


def _tasks(records: list[Record]) -> list[Record]:
    """Return tasks in the full form, also from files that have a record for each annotation."""
    tasks: dict[Any, Record] = {}
    for index, record in enumerate(records):
        if isinstance(record.get("data"), dict):
            if record.keys() & {"annotations", "completions", "predictions"}:
                tasks["task", index] = record
            continue
        if isinstance(record.get("task"), dict) and "result" in record:  # from a target storage
            task, annotation = record["task"], record
        else:  # JSON-MIN, which has each control's values beside the task's data
            values = [item for cell in record.values() if isinstance(cell, list) for item in cell]
            regions = [item for item in values if isinstance(item, dict) and _is_region(item)]
            if not (regions or record.get("annotation_id")):
                continue
            task = {"id": record.get("id", f"number {index + 1}"), "data": record}
            results = [region | {"value": region} for region in regions]
            annotation = record | {"id": record.get("annotation_id"), "result": results}
        tasks.setdefault(task["id"], task | {"annotations": []})["annotations"].append(annotation)
    return list(tasks.values())


def _is_region(value: Record) -> bool:
    return "original_width" in value or any(key.endswith("labels") for key in value)


def _submitted(task: Record) -> list[Record]:
    annotations = task.get("annotations") or task.get("completions") or []
    kept = [work for work in annotations if not (work.get("was_cancelled") or work.get("skipped"))]
    kept = [work for work in kept if work.get("ground_truth")] or kept
    return sorted(
        kept, key=lambda work: str(work.get("updated_at") or work.get("created_at") or "")
    )


def _photo(data: Record, results: list[Record]) -> Annotated:
    # A region has a result for each control, so its outline and its class may come apart.
    regions: dict[Any, Record] = defaultdict(dict)
    size: Size | None = None
    for result in results:
        value = result.get("value") or {}
        outline = {key: value[key] for key in _GEOMETRY if key in value}
        regions[result.get("id") or repr(outline)] |= value
        stated = int(result.get("original_height") or 0), int(result.get("original_width") or 0)
        size = checked_size(stated) if min(stated) > 1 else size
    targets = {result.get("to_name") for result in results if _is_region(result)} - {None}
    if len(targets) > 1 or any(result.get("item_index") for result in results):
        raise ValueError("it labels several photos at once")
    shapes = [shape for value in regions.values() if (shape := _shape(value))]
    return Annotated(_photo_name(data, targets), shapes, size)


def _photo_name(data: Record, targets: set[Any]) -> str:
    paths = {key: _path(value) for key, value in data.items() if isinstance(value, str)}
    photos = [key for key in paths if Path(paths[key]).suffix.lower() in core.IMAGE_SUFFIXES]
    named = [key for key in (*targets, "image", "img") if key in paths]
    keys = photos if len(photos) == 1 else named
    if not keys:
        raise ValueError(f"none of its fields {', '.join(data)} is clearly the photo")
    return paths[keys[0]]


def _path(address: str) -> str:
    """Return the path in an upload's, a local file's or a cloud storage's address."""
    if not re.match(r"/|\w+://", address):
        return address
    parts = urlsplit(address, allow_fragments=False)
    query = parse_qs(parts.query.replace("+", "%2B"))
    if "fileuri" in query:
        return _path(base64.urlsafe_b64decode(query["fileuri"][0]).decode())
    return "/" + (query["d"][0] if "d" in query else unquote(parts.path)).lstrip("/")


def _shape(value: Record) -> Shape | None:
    labels = [name for key in value if key.endswith("labels") for name in value[key] or ()]
    names = tuple(sorted({str(name).strip() for name in labels}))
    degrees = value.get("rotation") or 0
    if "rle" in value:
        return Shape(names, "mask", mask=partial(decode_brush, bytes(value["rle"])))
    if "points" in value:
        return Shape(names, "polygon", value["points"])
    if "radiusX" in value:  # x and y are its centre, though the manual says a corner
        points = [value[key] for key in ("x", "y", "radiusX", "radiusY")]
        return Shape(names, "ellipse", points, degrees)
    if "height" in value:
        x, y, width, height = (float(value[key]) for key in ("x", "y", "width", "height"))
        return Shape(names, "box", [x, y, x + width, y + height], degrees, about_corner=True)
    if "x" in value:
        return Shape(names, "point", [value["x"], value["y"]])
    if unknown := [key for key in value if key.endswith("labels") and key != "labels"]:
        raise ValueError(f"a region of type '{unknown[0]}' is no polygon, brush, box or ellipse")
    return None
