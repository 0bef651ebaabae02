"""The reader for COCO's JSON annotations."""

import json
import re
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import attrs

import core
from regionwise_datasets import layout, pairing, shapes
from regionwise_datasets.findings import Findings
from regionwise_datasets.folder import subfolder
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
class Coco(shapes.ShapeReader):
    """COCO instance annotations: polygons and run-length masks. Smaller shapes lie on top."""

    annotations: Path | None = None  # one JSON file, instead of all that are under the root
    images: Path | None = None

    def locate(self) -> Path:
        return self.annotations.parent if self.annotations and not self.root else super().locate()

    def list_files(self, root: Path, findings: Findings) -> Listing:
        chosen = root if root.is_file() else self.annotations
        if root.is_file():
            root = root.parent.parent if root.parent.name == "annotations" else root.parent
        if chosen:
            files = [chosen if chosen.is_file() else root / chosen]
        else:
            files = [file for file in core.visible_files(root) if _may_hold_instances(file)]
        documents = {file: found for file, found in findings.read_each(_read, files) if found}
        photo_root = subfolder(root, self.images)
        photos = layout.images_under(photo_root)
        index, entries = pairing.PathIndex(photos), []
        sources: dict[Path, Path] = {}
        for file, document in documents.items():
            shapes.report_skipped(file, document.skipped, findings)
            folders = file.relative_to(root).parts[:-1] if file.is_relative_to(root) else ()
            hints = [*folders, file.stem.rpartition("_")[2]]  # such as train2017, a folder's name
            for image in document.images:
                found = index.find(image.name, hints)
                if not found:
                    findings.report(
                        "labels without a photo", file, f"names {image.name}, which is missing."
                    )
                elif len(found) > 1:
                    findings.report(
                        "several photos",
                        file,
                        f"names {image.name}, which is both {found[0]} and {found[1]}.",
                    )
                elif found[0] in sources:
                    findings.report(
                        "annotated twice",
                        photo_root / found[0],
                        f"is in both {sources[found[0]]} and {file}.",
                    )
                else:
                    sources[found[0]] = file
                    labels = partial(_rasterise, image.shapes, image.shape, file.name)
                    photo, part = photo_root / found[0], part_of_file(file.stem)
                    entries.append(Entry(photo, found[0], labels, image.shape, part))
        unlabelled = [photo_root / photo for photo in photos if photo not in sources]
        pairing.report_unlabelled(unlabelled, findings)
        return Listing(entries, self.with_unpainted(_classes(documents), findings))


def _may_hold_instances(file: Path) -> bool:
    return file.suffix.lower() == ".json" and not _OTHER_TASKS.match(file.name)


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


def _read(file: Path) -> _Document | None:
    content = core.read_json(file)
    if not (isinstance(content, dict) and "images" in content and "annotations" in content):
        return None
    with core.reading(file, "COCO JSON"):
        categories = {int(row["id"]): str(row["name"]).strip() for row in content["categories"]}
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
    kept = [polygon for polygon in paired if shapes.has_area(shapes.points_of(polygon))]
    skipped[shapes.DEGENERATE] += len(polygons) - len(kept)
    return kept


@core.cached
def _rasterise(encoded: str, shape: tuple[int, int], file: str) -> core.Runs:
    with core.reading(f"its annotation in {file}", "COCO"):
        annotations = json.loads(encoded)
        drawn = ((key, core.decode_segmentation(area, shape)) for key, area in annotations)
        keys = core.paint_smaller_on_top(shapes.checked_shape(shape), drawn, shapes.UNPAINTED)
        return core.Runs.encode(keys)
