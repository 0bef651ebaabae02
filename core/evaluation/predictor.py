"""Labelling photos into a folder. Each mask is in place once it is done, and is done only once."""

import io
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import attrs
import numpy as np
from PIL import Image

from core.data import Photo, Runs
from core.errors import RegionwiseError
from core.evaluation.outcome import REGION_COLUMNS, Outcome
from core.io.coco import coco_annotations, coco_document
from core.io.output_folder import OutputFolder
from core.io.pictures import encoded, mask_png, overlay, thumbnail
from core.io.tables import write_csv
from core.pipeline.model import Model
from core.runtime import distributed_map, parallel_map, write_json

_OVERLAY_SIDE = 1600
_RECEIPTS = ".regionwise-done"  # for each photo: what its files were made from, and their digests
_FILES = {
    "mask": "predictions/{}.png",
    "overlay": "overlays/{}.jpg",
    "rows": _RECEIPTS + "/{}.rows",
}


@attrs.frozen
class Predictor:
    model: Model
    folder: OutputFolder
    wanted: tuple[str, ...]  # of mask, overlay and rows
    report: Callable[[str], None]  # hears of each photo that fails or looks wrong

    def run(self, photos: list[Photo]) -> tuple[list[Photo], int]:
        """Make the files that are missing or outdated. A photo that fails stops no other.

        Returns the photos that now have their files, and how many of them already did.
        """
        receipts = dict(zip(photos, parallel_map(self._receipt, photos)))
        jobs = [self._job(photo, receipt) for photo, receipt in receipts.items()]
        jobs, failed = [job for job in jobs if job.missing], set()
        for job, result in zip(jobs, distributed_map(_Job.run, jobs, "labelling")):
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
        missing = {kind for kind in self.wanted if _name(kind, photo) not in receipt["files"]}
        png = self._read("mask", photo) if missing == {"overlay"} else None
        return _Job(self.model, photo, missing, png)

    def _place(
        self, photo: Photo, receipt: Any, files: dict[str, bytes], misfit: str | None
    ) -> None:
        if misfit:
            self.report(f"warning: {photo.name} {misfit}")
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

    def write_table(self, photos: list[Photo], path: Path) -> None:
        rows = (row for photo in photos for row in json.loads(self._read("rows", photo)))
        write_csv(path, REGION_COLUMNS, rows)

    def write_coco(self, photos: list[Photo], path: Path) -> None:
        def entry(photo: Photo) -> tuple[str, tuple[int, ...], list[dict[str, Any]]]:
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

    def run(self) -> tuple[dict[str, bytes], str | None] | RegionwiseError:
        try:
            photo = self.model.as_trained(self.photo)
            return dict(self._files(photo)), photo.misfit
        except RegionwiseError as error:
            return error

    def _files(self, photo: Photo) -> Iterator[tuple[str, bytes]]:
        classes, pixels = self.model.classes, photo.pixels
        if self.png:
            positions = {kind.id: position for position, kind in enumerate(classes)}
            labels = Runs.encode(_decoded(self.png)).renumbered(positions)[0]
        else:
            prediction = self.model.predict(photo)
            labels = prediction.runs
            yield "mask", mask_png(prediction.mask, classes)
        if "overlay" in self.missing:
            picture = overlay(thumbnail(pixels, _OVERLAY_SIDE), labels.decode(), classes)
            yield "overlay", encoded(picture, "JPEG", quality=88)
        if "rows" in self.missing:
            rows = Outcome.of(self.model, prediction).rows(photo.id, classes)
            yield "rows", json.dumps(rows).encode()


def _name(kind: str, photo: Photo) -> str:
    return _FILES[kind].format(photo.id)


def _decoded(png: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(png)))
