"""Labelling a folder tree of photos, one at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs

from core.data.attachments import attach
from core.data.coco import coco_annotations
from core.data.images import IMAGE_SUFFIXES, visible_files
from core.data.masks import encoded, id_mask, mask_png, overlay, thumbnail
from core.data.photo import Photo
from core.errors import DataError, RegionwiseError
from core.evaluation.outputs import region_rows, write_classes, write_regions
from core.pipeline.recipe import require_attachments
from core.pipeline.stages import Labeller
from core.runtime.context import stage, streaming
from core.runtime.files import write_bytes, write_json
from core.runtime.workers import distributed_map

_OVERLAY_SIDE = 1600
_UNREADABLE = {".heic", ".heif", ".dng", ".cr2", ".nef", ".arw"}  # photos: report, never skip


def find_photos(source: Path, attachments: Mapping[str, Path]) -> list[Photo]:
    if not source.exists():
        raise DataError(f"input: {source} does not exist.")
    if source.is_file():
        return attach([Photo(source, source.stem)], attachments)
    files = [
        file.relative_to(source)
        for file in visible_files(source)
        if file.suffix.lower() in IMAGE_SUFFIXES | _UNREADABLE
    ]
    if not files:
        raise DataError(f"input: {source} holds no image.")
    # a.jpg beside a.png keep their extensions, or one mask would replace the other.
    stems = Counter(str(file.with_suffix("")).casefold() for file in files)
    ids = [
        it if stems[str(it.with_suffix("")).casefold()] > 1 else it.with_suffix("") for it in files
    ]
    return attach(
        [Photo(source / file, it.as_posix()) for file, it in zip(files, ids)], attachments
    )


@attrs.frozen(eq=False)
class Predictor:
    labeller: Labeller
    overlays: bool
    table: bool
    coco: bool

    def run(self, photos: list[Photo], out: Path, on_failure: Callable[[str], None]) -> None:
        """Write each photo's results. One that fails is reported, and the rest are still done."""
        classes = self.labeller.classes
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []

        def rows() -> Iterator[list[Any]]:
            for result in distributed_map(self._label, photos, "labelling"):
                if isinstance(result, str):
                    on_failure(result)
                    continue
                for name, data in result.files.items():
                    write_bytes(out / name, data)
                images.append({"id": len(images) + 1} | result.image)
                for annotation in result.annotations:
                    annotations.append(
                        {"id": len(annotations) + 1, "image_id": len(images)} | annotation
                    )
                yield from result.rows

        with stage("predict"), streaming():
            write_classes(out, classes)
            write_regions(out, rows(), self.table)
        if self.coco:
            categories = [{"id": it.id, "name": it.name} for it in classes]
            document = {"images": images, "annotations": annotations, "categories": categories}
            write_json(out / "coco.json", {"info": {"description": "model-labelled"}} | document)

    def _label(self, photo: Photo) -> "_Result | str":
        labeller, classes = self.labeller, self.labeller.classes
        try:
            pixels = photo.pixels
            require_attachments(labeller.parts, [photo])
            outcome, regions = labeller.outcome(photo), labeller.segmenting.regions(photo)
        except RegionwiseError as error:
            return str(error)
        mask = id_mask(regions, outcome.refined, classes)
        files = {f"predictions/{photo.id}.png": mask_png(mask, classes)}
        if self.overlays:
            picture = overlay(
                thumbnail(pixels, _OVERLAY_SIDE), regions.paint(outcome.refined), classes
            )
            files[f"overlays/{photo.id}.jpg"] = encoded(picture, "JPEG", quality=88)
        name = Path(photo.id).with_name(Path(photo.name).name).as_posix()
        return _Result(
            files,
            {"file_name": name, "height": mask.shape[0], "width": mask.shape[1]},
            coco_annotations(mask, classes) if self.coco else [],
            region_rows(photo.id, regions, outcome, classes) if self.table else [],
        )


@attrs.frozen
class _Result:
    """Files travel as bytes, so a cluster's workers never write into the output folder."""

    files: dict[str, bytes]
    image: dict[str, Any]
    annotations: list[dict[str, Any]]
    rows: list[list[Any]]
