"""YOLO's segmentation labels."""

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
        yamls = (
            [root]
            if root.is_file()
            else sorted(root.glob("*.y*ml")) or sorted(root.glob("*/*.y*ml"))
        )
        root = root.parent if root.is_file() else root
        config = next((it for it in map(_read_config, yamls) if it), {})
        photos = layout.images_under(root)
        beside = {it.with_suffix(".txt") for it in photos}
        texts = [
            it.relative_to(root) for it in core.visible_files(root) if it.suffix.lower() == ".txt"
        ]
        texts = [
            it
            for it in texts
            if (layout.in_label_folder(it) or it in beside) and it.name != "classes.txt"
        ]
        photo_of = pairing.pair(root, photos, root, texts, findings)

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


def _read_config(file: Path) -> dict[str, Any]:
    with core.reading(file, "YAML"):
        config = yaml.load(core.read_text(file), yaml.BaseLoader)  # so that `no` stays a name
        if not (isinstance(config, dict) and config.get("names")):
            return {}
        names = config["names"]
        items = names.items() if isinstance(names, dict) else enumerate(names)
        return config | {"names": {int(key): str(name) for key, name in items}}


def _part(photo: Path, config: dict[str, Any]) -> layout.Part | None:
    """The YAML's paths are often another computer's, so only their last two folders count."""
    parts = [
        part
        for part in get_args(layout.Part)
        if (ending := PureWindowsPath(str(config.get(part, ""))).parts[-2:])[1:]
        and photo.parts[-3:-1] == ending
    ]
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
    """As Ultralytics does: on the upright photo, with OpenCV, and smaller shapes on top."""
    import cv2

    shape = core.upright_shape(photo)

    def draw(points: np.ndarray) -> np.ndarray:
        corners = (points * shape[::-1]).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (1,)).view(bool)

    drawn = ((key, draw(points)) for key, points in _read_labels(file)[0])
    return core.Runs.encode(core.paint_smaller_on_top(shape, drawn, shapes.UNPAINTED))
