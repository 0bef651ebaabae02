"""The reader for YOLO's segmentation labels."""

from collections import Counter
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

import attrs
import numpy as np
import yaml

import core
from regionwise_datasets import layout, pairing, shapes
from regionwise_datasets.class_tables import find_table, numbered
from regionwise_datasets.findings import Findings
from regionwise_datasets.reader import Entry, Listing

_OVERHANG = 0.5  # how far a normalised point may lie outside its image


@attrs.frozen(kw_only=True)
class Yolo(shapes.ShapeReader):
    """YOLO segmentation: a text file of normalised polygons for each photo."""

    classes: Path | None = None

    def list_files(self, root: Path, findings: Findings) -> Listing:
        if root.is_file():
            yamls, root = [root], root.parent
        else:
            yamls = sorted(root.glob("*.y*ml")) or sorted(root.glob("*/*.y*ml"))
        config = next((found for found in map(_read_config, yamls) if found), {})
        photos = layout.images_under(root)
        photo_of = pairing.pair(root, photos, root, _label_files(root, photos), findings)

        rows = numbered(find_table(root, self.classes)[1]) if self.classes or not config else []
        names = {row.id or 0: row.name for row in rows} or config.get("names", {})
        entries, used, boxes = [], set(), 0
        for file, (polygons, skipped) in findings.read_each(_read_labels, list(photo_of)):
            shapes.report_skipped(file, skipped, findings)
            boxes += skipped[shapes.BOX]
            keys = {key for key, _ in polygons}
            if names and keys - names.keys():
                findings.report(
                    "unknown id", file, f"uses class {min(keys - names.keys())}, which has no name."
                )
            used |= keys
            photo = photo_of[file]
            labels = partial(_rasterise, file.absolute(), (root / photo).absolute())
            entries.append(Entry(root / photo, photo, labels, None, _part(photo, config)))
        if boxes and not used:
            raise core.DataError(f"{root} has only boxes and no segmentation. Export polygons.")
        if not names:
            findings.notes.append("No YAML with names was found, so classes are named by id.")
        classes = {key: core.Class(key, names.get(key, str(key))) for key in sorted(names or used)}
        return Listing(entries, self.with_unpainted(classes, findings))


def _label_files(root: Path, photos: list[Path]) -> list[Path]:
    """List the text files that are in a label folder or beside a photo of the same name."""
    beside = {photo.with_suffix(".txt") for photo in photos}
    files = [file.relative_to(root) for file in core.visible_files(root)]
    texts = [file for file in files if file.suffix.lower() == ".txt" and file.name != "classes.txt"]
    return [file for file in texts if layout.in_label_folder(file) or file in beside]


def _read_config(file: Path) -> dict[str, Any]:
    with core.reading(file, "YAML"):
        config = yaml.load(core.read_text(file), yaml.BaseLoader)  # so that `no` stays a name
        if not (isinstance(config, dict) and config.get("names")):
            return {}
        names = config["names"]
        items = names.items() if isinstance(names, dict) else enumerate(names)
        return config | {"names": {int(key): str(name) for key, name in items}}


def _part(photo: Path, config: dict[str, Any]) -> layout.Part | None:
    """Find the photo's part in the YAML, whose paths are often from another computer."""
    parts = []
    for part in get_args(layout.Part):
        last_folders = PureWindowsPath(str(config.get(part, ""))).parts[-2:]
        if len(last_folders) == 2 and photo.parts[-3:-1] == last_folders:
            parts.append(part)
    return parts[0] if len(parts) == 1 else None


def _read_labels(file: Path) -> tuple[list[tuple[int, np.ndarray]], Counter[str]]:
    polygons, skipped = [], Counter[str]()
    for number, line in enumerate(core.read_text(file).splitlines(), 1):
        with core.reading(f"{file}: line {number}", "YOLO segmentation"):
            if not line.strip():
                continue
            key, *coordinates = map(float, line.split())
            if key < 0 or not key.is_integer() or len(coordinates) % 2:
                raise ValueError("a line is a class number and pairs of coordinates")
            points = shapes.points_of(coordinates)
            if (np.abs(points - 0.5) > 0.5 + _OVERHANG).any():
                raise ValueError("coordinates must be normalised to 0..1")
            if shapes.has_area(points):
                polygons.append((int(key), points))
            else:
                skipped[shapes.BOX if len(points) == 2 else shapes.DEGENERATE] += 1
    return polygons, skipped


@core.cached
def _rasterise(file: Path, photo: Path) -> core.Runs:
    """Draw as Ultralytics does: on the upright photo, with OpenCV, smaller shapes on top."""
    import cv2

    shape = core.upright_shape(photo)

    def draw(points: np.ndarray) -> np.ndarray:
        corners = (points * shape[::-1]).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (1,)).view(bool)

    drawn = ((key, draw(points)) for key, points in _read_labels(file)[0])
    return core.Runs.encode(core.paint_smaller_on_top(shape, drawn, shapes.UNPAINTED))
