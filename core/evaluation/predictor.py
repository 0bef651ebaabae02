"""Labelling photos into a folder. Each mask is in place once it is done, and is done only once."""

import io
import json
import math
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from PIL import Image

from core.data import Photo, Runs, mask_of
from core.errors import DataError, RegionwiseError
from core.evaluation.outcome import CHANGE_COLUMNS, REGION_COLUMNS, Outcome, change_rows
from core.io.coco import coco_annotations, coco_document
from core.io.geotiff import mask_tiff, place_tags
from core.io.output_folder import OutputFolder
from core.io.pictures import encoded, mask_png, overlay, thumbnail
from core.io.tables import write_csv
from core.limits import MAX_PIXELS
from core.pipeline.model import Model
from core.pipeline.tiled import Tiled
from core.pipeline.tiles import Tiling
from core.runtime import distributed_map, parallel_map, write_json

_OVERLAY_SIDE = 1600
_LARGE = 30_000_000  # pixels, from which photos take turns and each gets all cores
_RECEIPTS = ".regionwise-done"  # for each photo: what its files were made from, and their digests
_FILES = {
    "mask": "predictions/{}.png",
    "tiff": "predictions/{}.tif",
    "overlay": "overlays/{}.jpg",
    "rows": _RECEIPTS + "/{}.rows",
    "changes": _RECEIPTS + "/{}.changes",
}
_TABLES = {"rows": ("regions.csv", REGION_COLUMNS), "changes": ("rule_changes.csv", CHANGE_COLUMNS)}


@attrs.frozen
class Predictor:
    model: Model
    folder: OutputFolder
    wanted: tuple[str, ...]  # beside the mask: of overlay, rows and changes
    report: Callable[[str], None]  # hears of each photo that fails or looks wrong

    def run(self, photos: list[Photo]) -> tuple[list[Photo], int]:
        """Make the files that are missing or outdated. A photo that fails stops no other.

        Returns the photos that now have their files, and how many of them already did.
        """
        receipts = dict(zip(photos, parallel_map(self._receipt, photos)))
        jobs = [self._job(photo, receipt) for photo, receipt in receipts.items()]
        jobs, failed = [job for job in jobs if job.missing], set()
        small = [job for job in jobs if _pixel_count(job.photo) < _LARGE]
        large = [job for job in jobs if _pixel_count(job.photo) >= _LARGE]
        results = chain(distributed_map(_Job.run, small, "labelling"), map(_Job.run, large))
        for job, result in zip(small + large, results):
            try:
                if isinstance(result, RegionwiseError):
                    raise result
                self._place(job.photo, receipts[job.photo], *result)
            except (RegionwiseError, OSError) as error:
                named = job.photo.name in str(error)
                self.report(f"error: {error}" if named else f"error: {job.photo.name}: {error}")
                failed.add(job.photo)
        if len(failed) < len(photos):
            self._place_classes()
        self._keep_this_models_files()
        return [photo for photo in photos if photo not in failed], len(photos) - len(jobs)

    def _receipt(self, photo: Photo) -> dict[str, Any]:
        """The photo's receipt, with only the files that are up to date."""
        fresh = {"model": self.model.digest, "photo": photo.digest, "files": {}}
        found = self._read_receipt(f"{_RECEIPTS}/{photo.id}.json")
        return found if found | {"files": {}} == fresh else fresh

    def _read_receipt(self, name: str) -> dict[str, Any]:
        if name not in self.folder.ours:
            return {}
        receipt, ours = json.loads((self.folder.path / name).read_bytes()), self.folder.ours
        files = {file: made for file, made in receipt["files"].items() if ours.get(file) == [made]}
        return receipt | {"files": files}

    def _job(self, photo: Photo, receipt: dict[str, Any]) -> "_Job":
        kinds = {*self.wanted, *_mask_kinds(photo)}
        missing = {kind for kind in kinds if _name(kind, photo) not in receipt["files"]}
        png = self._read("mask", photo) if missing == {"overlay"} and "mask" in kinds else None
        return _Job(self.model, photo, missing, png)

    def _place(
        self, photo: Photo, receipt: Any, files: dict[str, bytes], remarks: list[str]
    ) -> None:
        for remark in remarks:
            self.report(remark)
        if "classes.json" not in self.folder.kept:  # with the first mask, which needs it
            self._place_classes()
        for kind, data in files.items():
            receipt["files"][_name(kind, photo)] = self.folder.place(_name(kind, photo), data)
        self.folder.place(f"{_RECEIPTS}/{photo.id}.json", json.dumps(receipt).encode())

    def _place_classes(self) -> None:
        classes = [kind.as_json() for kind in self.model.classes]
        self.folder.place("classes.json", json.dumps(classes, indent=2).encode() + b"\n")

    def _keep_this_models_files(self) -> None:
        """Also those of photos that an earlier command labelled. Another model's are deleted."""
        for name in self.folder.ours:
            receipt = (
                name.startswith(_RECEIPTS) and name.endswith(".json") and self._read_receipt(name)
            )
            if receipt and receipt["model"] == self.model.digest:
                self.folder.kept |= {name, *receipt["files"]}

    def _read(self, kind: str, photo: Photo) -> bytes:
        return (self.folder.path / _name(kind, photo)).read_bytes()

    def write_tables(self, photos: list[Photo], out: Path) -> None:
        for kind in _TABLES.keys() & self.wanted:
            rows = (row for photo in photos for row in json.loads(self._read(kind, photo)))
            write_csv(out / _TABLES[kind][0], _TABLES[kind][1], rows)

    def write_coco(self, photos: list[Photo], path: Path) -> None:
        def entry(photo: Photo) -> tuple[str, tuple[int, ...], list[dict[str, Any]]]:
            if _pixel_count(photo) > MAX_PIXELS:
                raise DataError(f"{photo.name} is too large for coco.json. Its mask is written.")
            mask = _decoded(self._read("mask", photo))
            name = Path(photo.id).with_name(Path(str(photo.source)).name).as_posix()
            name = name if photo.page is None else photo.id + Path(name).suffix
            return name, mask.shape, coco_annotations(mask, self.model.classes)

        write_json(path, coco_document(parallel_map(entry, photos), self.model.classes))


@attrs.frozen
class _Job:
    """The work on one photo. Files travel as bytes, so a cluster's workers need not see `out`."""

    model: Model
    photo: Photo
    missing: set[str]
    png: bytes | None  # its mask, if only the overlay is missing

    def run(self) -> tuple[dict[str, bytes], list[str]] | RegionwiseError:
        """The files by kind, and what the user should hear about the photo."""
        try:
            photo = self.model.as_trained(self.photo)
            tiled = (
                Tiled(self.model, Tiling.whole(photo)) if self.png else Tiled.of(self.model, photo)
            )
            remarks = {"warning": photo.misfit, "scale": tiled.tiling.note}
            said = [f"{kind}: {photo.name} {text}" for kind, text in remarks.items() if text]
            return dict(self._files(tiled)), said
        except RegionwiseError as error:
            return error

    def _files(self, tiled: Tiled) -> Iterator[tuple[str, bytes]]:
        classes, photo = self.model.classes, tiled.tiling.photo
        if self.png:
            positions = {kind.id: position for position, kind in enumerate(classes)}
            labels = Runs.encode(_decoded(self.png)).renumbered(positions)[0]
        elif "rows" in self.missing:
            result = Outcome.of(tiled)
            labels, changes = result.mask, result.changes
            yield "rows", json.dumps(result.rows(photo.id, classes)).encode()
        else:
            canvas = tiled.canvas()
            labels, changes = canvas.mask(), canvas.changes
        if "changes" in self.missing:
            yield "changes", json.dumps(change_rows(photo.id, changes, classes)).encode()
        if "mask" in self.missing:
            yield "mask", mask_png(mask_of(labels, classes), classes)
        if "tiff" in self.missing:
            yield "tiff", mask_tiff(labels, classes, place_tags(photo))
        if "overlay" in self.missing:
            small = thumbnail(_in_memory(photo).pixels, _OVERLAY_SIDE)
            picture = overlay(small, labels.resized(small.size[::-1]), classes)
            yield "overlay", encoded(picture, "JPEG", quality=88)


def _in_memory(photo: Photo) -> Photo:
    """The photo, or a reduced copy of a large one."""
    if _pixel_count(photo) < _LARGE:
        return photo
    height, width = (math.ceil(side * _OVERLAY_SIDE / photo.view) for side in photo.shape)
    return photo.window((0, 0, *photo.shape), _OVERLAY_SIDE, (height, width), photo.held)


def _pixel_count(photo: Photo) -> int:
    try:
        return math.prod(photo.shape)
    except DataError:  # it is reported in its turn, so that it stops no other photo
        return 0


def _mask_kinds(photo: Photo) -> list[str]:
    """A PNG unless it would be too large to open, and a TIFF for a GeoTIFF or a huge photo."""
    if _pixel_count(photo) > MAX_PIXELS:
        return ["tiff"]
    return ["mask", "tiff"] if _pixel_count(photo) and place_tags(photo) else ["mask"]


def _name(kind: str, photo: Photo) -> str:
    return _FILES[kind].format(photo.id)


def _decoded(png: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(png)))
