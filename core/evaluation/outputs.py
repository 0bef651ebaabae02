"""The files that describe labelled images: masks, classes and regions.csv."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

from core.data.masks import id_mask, mask_png
from core.data.regions import Regions
from core.data.samples import Class, Sample
from core.evaluation.evaluate import Evaluation, tested
from core.limits import FINE_CELLS
from core.pipeline.stages import Labeller, Outcome
from core.runtime.context import stage
from core.runtime.files import write_bytes, write_csv, write_json
from core.runtime.workers import parallel_map

REGION_COLUMNS = ("image", "region", "area", "truth", "visual", "refined", "score")


def write_evaluation(evaluation: Evaluation, out: Path, table: bool | None) -> None:
    """Write classes.json, predictions/ and, by default unless the cells are fine, regions.csv."""
    if table is None:
        table = bool(evaluation.tally.count("regions").mean() < FINE_CELLS)
    with stage("write"):
        write_classes(out, evaluation.classes)
        write = partial(_write_image, evaluation.labeller, out, table)
        rows = (
            row for rows in parallel_map(write, evaluation.split.test, "writing") for row in rows
        )
        write_regions(out, rows, table)


def _write_image(labeller: Labeller, out: Path, table: bool, sample: Sample) -> list[list[Any]]:
    overlap, outcome = tested(labeller, sample)
    name, classes, regions = (
        sample.photo.id,
        labeller.classes,
        labeller.segmenting.regions(sample.photo),
    )
    png = mask_png(id_mask(regions, outcome.refined, classes), classes)
    write_bytes(out / "predictions" / f"{name}.png", png)
    return region_rows(name, regions, outcome, classes, overlap.truth) if table else []


def write_classes(out: Path, classes: Sequence[Class]) -> None:
    write_json(out / "classes.json", [attrs.asdict(it) for it in classes])


def write_regions(out: Path, rows: Iterator[list[Any]], table: bool) -> None:
    """Exhaust `rows`, whose making writes the masks, and keep them if a table is wanted."""
    if table:
        write_csv(out / "regions.csv", REGION_COLUMNS, rows)
    for _ in rows:
        pass


def region_rows(
    image: str,
    regions: Regions,
    outcome: Outcome,
    classes: Sequence[Class],
    truth: np.ndarray | None = None,
) -> list[list[Any]]:
    names = np.array([*(it.name for it in classes), ""], object)
    truth = np.full(len(regions), -1) if truth is None else truth
    columns = (regions.areas.tolist(), names[truth], names[outcome.visual], names[outcome.refined])
    scores = (f"{score:.4f}" for score in outcome.score.tolist())
    return [[image, index, *cells] for index, cells in enumerate(zip(*columns, scores))]
