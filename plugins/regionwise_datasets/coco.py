"""The reader for COCO's JSON annotations."""

import json
import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import attrs

import core
from regionwise_datasets import drawing, shapes, signatures
from regionwise_datasets.exports import ExportReader
from regionwise_datasets.findings import Findings
from regionwise_datasets.parts import part_of_file
from regionwise_datasets.reader import Entry, Listing

_OTHER_TASKS = re.compile("captions_|person_keypoints_|panoptic_|stuff_|image_info_")


@attrs.frozen
class _Image:
    name: str
    shape: tuple[int, int]
    shapes: str  # JSON of [category, segmentation] pairs: compact, and quick to hash


@attrs.frozen
class _Document:
    categories: dict[int, str]
    images: list[_Image]
    used: set[int]
    skipped: Counter[str]


@attrs.frozen(kw_only=True)
class Coco(ExportReader):
    """COCO instance annotations: polygons and run-length masks. Smaller shapes lie on top."""

    def is_candidate(self, file: Path) -> bool:
        return super().is_candidate(file) and not _OTHER_TASKS.match(file.name)

    def list_shapes(self, root: Path, findings: Findings) -> Listing:
        read = partial(_read, chosen=bool(self.chosen_file(root)))
        files = self.annotation_files(root)
        documents = {file: found for file, found in findings.read_each(read, files) if found}
        finder, entries = self.photo_finder(root, findings), []
        for file, document in documents.items():
            shapes.report_skipped(file, document.skipped, findings)
            for image in document.images:
                if path := finder.claim(file, image.name):
                    labels = partial(_rasterise, image.shapes, image.shape, file.name)
                    part = part_of_file(file.stem)
                    entries.append(Entry(finder.folder / path, path, labels, image.shape, part))
        finder.report_orphans(finder.unclaimed())
        return Listing(entries, self.with_unpainted(_classes(documents), findings))


def _classes(documents: dict[Path, _Document]) -> dict[int, core.Class]:
    names: dict[int, str] = {}
    for file, document in documents.items():
        for key, name in document.categories.items():
            if names.setdefault(key, name) != name:
                raise core.DataError(
                    f"{file} calls category {key} '{name}', but another file '{names[key]}'. "
                    "Choose one with dataset.annotations=FILE."
                )
    used = set().union(*(document.used for document in documents.values()))
    # Classes with the same name merge into the first one. Roboflow adds an unused parent category
    # with the name of a real one, so the used categories must come first.
    used_first = sorted(names, key=lambda key: key not in used)
    return {key: core.Class(key, names[key]) for key in used_first}


def _read(file: Path, chosen: bool) -> _Document | None:
    content = core.read_json(file)
    if not (isinstance(content, dict) and "images" in content and "annotations" in content):
        return None
    info = content.get("info")
    if not chosen and isinstance(info, dict) and info.get("description") == "model-labelled":
        return None  # a run's own output
    with core.reading(file, "COCO JSON"):
        if any("segments_info" in annotation for annotation in content["annotations"][:1]):
            if chosen:
                raise core.DataError(
                    f"{file}: it is {signatures.PANOPTIC[1]}. {signatures.PANOPTIC[2]}"
                )
            return None
        categories = {int(row["id"]): str(row["name"]).strip() for row in content["categories"]}
        if huge := [key for key in categories if abs(key) >= 2**31]:
            raise ValueError(f"the category id {huge[0]} is outside 0 to {shapes.MAX_ID}")
        by_image, skipped = defaultdict(list), Counter[str]()
        for annotation in content["annotations"]:
            category = int(annotation["category_id"])
            if category not in categories:
                raise ValueError(f"category {category} is used but not listed")
            if segmentation := _usable(annotation.get("segmentation"), skipped):
                by_image[str(annotation["image_id"])].append([category, segmentation])
        if skipped[shapes.BOX] and not by_image:
            raise core.DataError(
                f"{file}: it has only boxes and no segmentation. Export polygons or masks."
            )
        used = {category for found in by_image.values() for category, _ in found}
        images = [
            _Image(
                str(image["file_name"]),
                (int(image["height"]), int(image["width"])),
                json.dumps(by_image.pop(str(image["id"]), [])),
            )
            for image in content["images"]
        ]
        skipped["shape of an unlisted image"] = sum(map(len, by_image.values()))
        return _Document(categories, images, used, +skipped)


def _usable(segmentation: Any, skipped: Counter[str]) -> Any:
    """Drop polygons without area. A dict is a run-length mask, whatever `iscrowd` says."""
    if not segmentation:
        skipped[shapes.BOX] += 1
    if not segmentation or isinstance(segmentation, dict):
        return segmentation
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    paired = [polygon for polygon in polygons if len(polygon) % 2 == 0]
    kept = [polygon for polygon in paired if drawing.has_area(drawing.points_of(polygon))]
    skipped[shapes.DEGENERATE] += len(polygons) - len(kept)
    return kept


@core.cached
def _rasterise(encoded: str, shape: tuple[int, int], file: str) -> core.Runs:
    with core.reading(f"its annotation in {file}", "COCO"):
        annotations = json.loads(encoded)
        drawn = ((key, core.decode_segmentation(area, shape)) for key, area in annotations)
        keys = core.paint_smaller_on_top(drawing.checked_size(shape), drawn, drawing.UNPAINTED)
        return core.Runs.encode(keys)
