"""The files that describe labelled photos: masks, overlays, classes, regions.csv and coco.json."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import attrs

from core.data import Class, Photo, Sample, id_table
from core.errors import RegionwiseError
from core.evaluation.evaluate import Evaluation
from core.evaluation.outcome import REGION_COLUMNS, Outcome
from core.evaluation.tally import tested
from core.io.coco import coco_annotations
from core.io.pictures import encoded, mask_png, overlay, thumbnail
from core.io.tables import write_csv
from core.limits import FINE_CELLS
from core.pipeline.model import Model
from core.runtime import distributed_map, parallel_map, stage, write_bytes, write_json

_OVERLAY_SIDE = 1600


@attrs.frozen
class _Results:
    """One photo's files travel as bytes, so a cluster's workers never write into the folder."""

    files: dict[str, bytes]
    rows: list[list[Any]]
    image: dict[str, Any] = attrs.Factory(dict)  # its entry in coco.json
    annotations: list[dict[str, Any]] = attrs.Factory(list)


def write_evaluation(evaluation: Evaluation, out: Path, table: bool | None) -> None:
    """Write the masks that were scored. By default, regions.csv is left out for fine cells."""
    model, ids = evaluation.model, id_table(evaluation.model.classes)
    if table is None:
        table = bool(evaluation.tally.count("regions").mean() < FINE_CELLS)

    def results(sample: Sample) -> _Results:
        (truth, outcome), name = tested(model, sample), sample.photo.id
        png = mask_png(outcome.mask.with_values(ids[outcome.mask.values]).decode(), model.classes)
        rows = outcome.rows(name, evaluation.classes, truth.labels) if table else []
        return _Results({f"predictions/{name}.png": png}, rows)

    with stage("write"):
        _write(parallel_map(results, evaluation.split.test, "writing"), model.classes, out, table)


@attrs.frozen(eq=False)
class Predictor:
    model: Model
    overlays: bool
    table: bool
    coco: bool

    def run(self, photos: list[Photo], out: Path, on_failure: Callable[[str], None]) -> None:
        """Write each photo's results. One that fails is reported, and the rest are still done."""
        images: list[dict[str, Any]] = []
        annotations: list[dict[str, Any]] = []

        def finished() -> Iterator[_Results]:
            for results in distributed_map(self._label, photos, "labelling"):
                if isinstance(results, str):
                    on_failure(results)
                    continue
                images.append({"id": len(images) + 1} | results.image)
                for found in results.annotations:
                    annotations.append(
                        {"id": len(annotations) + 1, "image_id": len(images)} | found
                    )
                yield results

        with stage("predict"):
            _write(finished(), self.model.classes, out, self.table)
        if self.coco:
            categories = [{"id": kind.id, "name": kind.name} for kind in self.model.classes]
            document = {"images": images, "annotations": annotations, "categories": categories}
            write_json(out / "coco.json", {"info": {"description": "model-labelled"}} | document)

    def _label(self, photo: Photo) -> _Results | str:
        try:
            pixels, prediction = photo.pixels, self.model.predict(photo)
        except RegionwiseError as error:
            return str(error) if photo.name in str(error) else f"{photo.name}: {error}"
        mask, classes = prediction.mask, self.model.classes
        files = {f"predictions/{photo.id}.png": mask_png(mask, classes)}
        if self.overlays:
            picture = overlay(thumbnail(pixels, _OVERLAY_SIDE), prediction.labels, classes)
            files[f"overlays/{photo.id}.jpg"] = encoded(picture, "JPEG", quality=88)
        name = Path(photo.id).with_name(Path(photo.name).name).as_posix()
        return _Results(
            files,
            Outcome.of(self.model, prediction).rows(photo.id, classes) if self.table else [],
            {"file_name": name, "height": mask.shape[0], "width": mask.shape[1]},
            coco_annotations(mask, classes) if self.coco else [],
        )


def _write(results: Iterable[_Results], classes: Sequence[Class], out: Path, table: bool) -> None:
    def rows() -> Iterator[list[Any]]:
        for result in results:
            for name, data in result.files.items():
                write_bytes(out / name, data)
            yield from result.rows

    write_json(out / "classes.json", [kind.as_json() for kind in classes])
    if table:
        write_csv(out / "regions.csv", REGION_COLUMNS, rows())
    else:
        list(rows())
