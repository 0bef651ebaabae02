"""The reader for YOLO's segmentation labels."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
import yaml

import core
from regionwise_datasets import drawing, layout, pairing, shapes
from regionwise_datasets.class_tables import find_table
from regionwise_datasets.findings import Findings
from regionwise_datasets.reader import Entry, Listing
from regionwise_datasets.yolo_parts import read_parts

_OVERHANG = 0.5  # how far a normalised point may lie outside its image
_DECIMALS = 1e-6  # coordinates are written to six places
_POSE_SAMPLE = 1000  # lines
_POSE = "a pose set, with boxes and keypoints but no outlines. Export YOLO segmentation."


@attrs.frozen(kw_only=True)
class Yolo(shapes.ShapeReader):
    """YOLO segmentation: a text file of normalised polygons for each photo."""

    classes: Path | None = None
    empty: Literal["auto", "background", "skip"] = "auto"  # photos that have no label file

    def list_shapes(self, root: Path, findings: Findings) -> Listing:
        if root.is_file():
            yamls, root = [root], root.parent
        else:
            yamls = sorted(root.glob("*.y*ml")) or sorted(root.glob("*/*.y*ml"))
        source, config = _first_config(yamls)
        photos = layout.images_under(root)
        paired = Findings()
        photo_of = pairing.pair(root, photos, root, _label_files(root, photos), paired)
        findings.problems.extend(
            problem for problem in paired.problems if problem.kind != "photo without labels"
        )
        keys_in = _survey(root, list(photo_of), bool(config), findings)

        names = config.get("names", {})
        if self.classes or not names:
            rows = core.numbered_rows(find_table(root, self.classes)[1])
            names = {row.id or 0: row.name for row in rows}
        for file, used in keys_in.items():
            if names and (unknown := used - names.keys()):
                findings.report(
                    "unknown id", file, f"uses class {min(unknown)}, which has no name."
                )
        if not names:
            findings.notes.append("No YAML with names was found, so classes are named by id.")
        keys = sorted(names or set().union(*keys_in.values()))
        classes = {key: core.Class(key, names.get(key, str(key))) for key in keys}

        files: dict[Path, Path | None] = {photo_of[file]: file.absolute() for file in keys_in}
        candidates = sorted({*layout.photos_and_masks(photos)[0], *photo_of.values()})
        parts = read_parts(source, config, root, candidates, findings) if source else {}
        pairing.report_unlabelled(
            sorted(root / photo for photo in set(photos) - set(candidates)), findings
        )
        unlabelled = sorted(set(candidates) - set(photo_of.values()))
        files |= dict.fromkeys(self._background(root, unlabelled, list(files), parts, findings))
        entries = []
        for photo in sorted(files):
            draw = partial(_rasterise, files[photo], (root / photo).absolute())
            entries.append(Entry(root / photo, photo, draw, None, parts.get(photo)))
        return Listing(entries, self.with_unpainted(classes, findings))

    def _background(
        self,
        root: Path,
        unlabelled: list[Path],
        labelled: list[Path],
        parts: dict[Path, layout.Part | None],
        findings: Findings,
    ) -> list[Path]:
        """Return the photos without a label file, unless their whole part or folder has none."""

        def place(photo: Path) -> object:
            return (parts[photo] or "all") if photo in parts else photo.parent

        places = set(map(place, labelled))
        kept = [
            photo for photo in unlabelled if self.empty == "background" or place(photo) in places
        ]
        kept = [] if self.empty == "skip" else kept
        left_out = sorted(set(unlabelled) - set(kept))
        pairing.report_unlabelled([root / photo for photo in left_out], findings)
        if kept:
            findings.notes.append(
                f"{len(kept)} photos have no label file and count as unpainted; "
                "dataset.empty=skip leaves them out."
            )
        if left_out and labelled and self.empty == "auto":
            findings.notes.append(
                f"{len(left_out)} photos are left out, as their whole part or folder has no label "
                "file; dataset.empty=background keeps them."
            )
        return kept


def _label_files(root: Path, photos: list[Path]) -> list[Path]:
    """List the text files that are in a label folder or beside a photo of the same name."""
    beside = {photo.with_suffix(".txt") for photo in photos}
    files = [file.relative_to(root) for file in core.visible_files(root)]
    texts = [file for file in files if file.suffix.lower() == ".txt" and file.name != "classes.txt"]
    return [file for file in texts if layout.in_label_folder(file) or file in beside]


def _survey(
    root: Path, files: list[Path], has_yaml: bool, findings: Findings
) -> dict[Path, set[int]]:
    """Return the class ids in each readable file. Raises `DataError` for boxes or poses."""
    keys_in, boxes = {}, 0
    sample: list[np.ndarray] = []
    for file, (polygons, skipped) in findings.read_each(_read_labels, files):
        shapes.report_skipped(file, skipped, findings)
        boxes += skipped[shapes.BOX]
        keys_in[file] = {key for key, _ in polygons}
        sample += [points for _, points in polygons[: _POSE_SAMPLE - len(sample)]]
    if boxes and not sample:
        raise core.DataError(f"{root} has only boxes and no segmentation. Export polygons.")
    if not has_yaml and _are_poses(sample):
        raise core.DataError(
            f"{root}: its lines are those of {_POSE} If they are polygons, add a data.yaml."
        )
    return keys_in


def _first_config(files: list[Path]) -> tuple[Path | None, dict[str, Any]]:
    """Return the first YAML that has class names or, failing that, parts."""
    fallback: tuple[Path | None, dict[str, Any]] = None, {}
    for file in files:
        config = _read_config(file)
        if config.get("names"):
            return file, config
        if config.get("train") and not fallback[0]:
            fallback = file, config
    return fallback


def _read_config(file: Path) -> dict[str, Any]:
    with core.reading(file, "YAML"):
        config = yaml.load(core.read_text(file), yaml.BaseLoader)  # so that `no` stays a name
        if not isinstance(config, dict):
            return {}
        if config.get("kpt_shape"):
            raise core.DataError(f"{file} has kpt_shape, so this is {_POSE}")
        names = config.get("names") or []
        items = names.items() if isinstance(names, dict) else enumerate(names)
        return config | {"names": {_class_id(key): str(name) for key, name in items}}


def _class_id(written: str | int) -> int:
    number = float(written)
    if not (0 <= number <= shapes.MAX_ID and number.is_integer()):
        raise ValueError(f"the class id {written} is not a whole number from 0 to {shapes.MAX_ID}")
    return int(number)


def _has_visibilities(numbers: list[float]) -> bool:
    """Whether the numbers could be a box, then x, y and a flag for each keypoint."""
    return len(numbers) >= 7 and len(numbers) % 3 == 1 and set(numbers[6::3]) <= {0, 1, 2}


def _are_poses(lines: list[np.ndarray]) -> bool:
    """Whether all lines have one length, and fit a box with keypoints better than a polygon."""
    if len({len(points) for points in lines}) != 1:
        return False
    if len(lines) > 1 and all(_has_visibilities(points.ravel().tolist()) for points in lines):
        return True
    stack = np.array(lines)
    centres, sides = stack[:, :1], stack[:, 1:2]
    inside = (np.abs(stack - centres) <= sides / 2 + 0.01).all(axis=2)
    keypoints = inside[:, 2:] | ~stack[:, 2:].any(axis=2)  # a hidden one is at 0, 0
    # A small polygon can fit that box too, but then so does its second corner.
    return bool(keypoints.mean() > 0.95 and inside[:, 1].mean() < 0.7)


def _read_labels(file: Path) -> tuple[list[tuple[int, np.ndarray]], Counter[str]]:
    polygons, skipped = [], Counter[str]()
    for number, line in enumerate(core.read_text(file).splitlines(), 1):
        with core.reading(f"{file}: line {number}", "YOLO segmentation"):
            if not line.strip():
                continue
            first, *words = line.split()
            key, coordinates = _class_id(first), list(map(float, words))
            if _has_visibilities(coordinates) and (len(coordinates) % 2 or 2 in coordinates):
                raise core.DataError(f"{file}: its lines are those of {_POSE}")
            if len(coordinates) % 2:
                raise ValueError("a line is a class number and pairs of coordinates")
            points = drawing.points_of(coordinates)
            if (np.abs(points - 0.5) > 0.5 + _OVERHANG).any():
                raise ValueError("coordinates must be normalised to 0..1")
            if drawing.has_area(points):
                polygons.append((key, points))
            else:
                skipped[shapes.BOX if len(points) == 2 else shapes.DEGENERATE] += 1
    return polygons, skipped


@core.cached
def _rasterise(file: Path | None, photo: Path) -> core.Runs:
    """Draw as Ultralytics does: on the upright photo, with OpenCV, smaller shapes on top."""
    import cv2

    shape = core.upright_shape(photo)

    def draw(points: np.ndarray) -> np.ndarray:
        pixels = points * shape[::-1]
        # Cutting 48.9999 to 48 would spoil a polygon that was drawn on whole pixels.
        whole = (np.abs(pixels - pixels.round()) < _DECIMALS * max(shape)).all()
        corners = (pixels.round() if whole else pixels).astype(np.int32)
        return cv2.fillPoly(np.zeros(shape, np.uint8), [corners], (1,)).view(bool)

    polygons = _read_labels(file)[0] if file else []
    drawn = ((key, draw(points)) for key, points in polygons)
    return core.Runs.encode(core.paint_smaller_on_top(shape, drawn, drawing.UNPAINTED))
