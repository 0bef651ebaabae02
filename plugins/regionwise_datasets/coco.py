"""COCO's JSON."""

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
    shapes: str  # JSON of [category, segmentation] pairs: compact, and quick to digest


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
            files = [
                it
                for it in core.visible_files(root)
                if it.suffix.lower() == ".json" and not _OTHER_TASKS.match(it.name)
            ]
        documents = {file: it for file, it in findings.read_each(_read, files) if it}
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
                    part = part_of_file(file.stem)
                    entries.append(
                        Entry(photo_root / found[0], found[0], labels, image.shape, part)
                    )
        pairing.report_unlabelled([photo_root / it for it in photos if it not in sources], findings)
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
    # Classes of one name merge into the first, and Roboflow repeats a name for an unused parent.
    return {
        key: core.Class(key, names[key]) for key in sorted(names, key=lambda it: it not in used)
    }


def _read(file: Path) -> _Document | None:
    content = core.read_json(file)
    if not (isinstance(content, dict) and "images" in content and "annotations" in content):
        return None
    with core.reading(file, "COCO JSON"):
        categories = {int(it["id"]): str(it["name"]).strip() for it in content["categories"]}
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
                str(it["file_name"]),
                (int(it["height"]), int(it["width"])),
                json.dumps(by_image.pop(str(it["id"]), [])),
            )
            for it in content["images"]
        ]
        skipped["shape of an unlisted image"] = sum(map(len, by_image.values()))
        return _Document(categories, images, used, +skipped)


def _usable(segmentation: Any, skipped: Counter[str]) -> Any:
    """The kind of a segmentation is told by its type, since `iscrowd` is often wrong."""
    if not segmentation:
        skipped[shapes.BOX] += 1
    if not segmentation or isinstance(segmentation, dict):
        return segmentation
    polygons = segmentation if isinstance(segmentation[0], list) else [segmentation]
    kept = [it for it in polygons if len(it) % 2 == 0 and shapes.has_area(shapes.points_of(it))]
    skipped[shapes.DEGENERATE] += len(polygons) - len(kept)
    return kept


@core.cached
def _rasterise(encoded: str, shape: tuple[int, int], file: str) -> core.Runs:
    with core.reading(f"its annotation in {file}", "COCO"):
        drawn = ((key, core.decode_segmentation(it, shape)) for key, it in json.loads(encoded))
        keys = core.paint_smaller_on_top(shapes.checked_shape(shape), drawn, shapes.UNPAINTED)
        return core.Runs.encode(keys)
