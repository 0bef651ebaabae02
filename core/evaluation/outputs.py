"""The files of an evaluation: the masks that were scored, their classes, and the tables."""

import itertools
from pathlib import Path
from typing import Any

from core.data import Sample, mask_of
from core.evaluation.evaluate import Evaluation
from core.evaluation.outcome import CHANGE_COLUMNS, REGION_COLUMNS, change_rows, outcome
from core.io.pictures import mask_png
from core.io.tables import write_csv
from core.limits import FINE_CELLS
from core.runtime import parallel_map, stage, write_bytes, write_json


def write_evaluation(evaluation: Evaluation, out: Path, table: bool | None) -> None:
    """By default, regions.csv is left out for fine cells."""
    classes = evaluation.model.classes
    if table is None:
        table = bool(evaluation.tally.count("regions").mean() < FINE_CELLS)

    def write_mask(sample: Sample) -> list[list[Any]]:
        result, name = outcome(evaluation.model, sample.photo), sample.photo.id
        mask = mask_of(result.mask, classes)
        write_bytes(out / "predictions" / f"{name}.png", mask_png(mask, classes))
        return (
            result.rows(name, evaluation.classes, evaluation.region_truth(sample)) if table else []
        )

    def changed(sample: Sample) -> list[list[Any]]:
        return change_rows(
            sample.photo.id, outcome(evaluation.model, sample.photo).changes, classes
        )

    with stage("write"):
        write_json(out / "classes.json", [kind.as_json() for kind in classes])
        rows = itertools.chain.from_iterable(
            parallel_map(write_mask, evaluation.split.test, "writing")
        )
        if table:
            write_csv(out / "regions.csv", REGION_COLUMNS, rows)
        else:
            list(rows)
        if evaluation.model.rules:
            changes = parallel_map(changed, evaluation.split.test)
            write_csv(
                out / "rule_changes.csv", CHANGE_COLUMNS, itertools.chain.from_iterable(changes)
            )
