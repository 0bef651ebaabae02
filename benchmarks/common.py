"""What the benchmarks share."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import core
from core.pipeline.splits import make_split

SETS = ("msrc", "camvid", "facade", "aerial", "cracks")


def dataset(data: Path, name: str) -> core.Checked:
    reader = name if name in core.names("dataset") else "folder"
    return core.check(core.create("dataset", reader, root=data / name))


def scored(
    label: Callable[[core.Photo], np.ndarray], samples: Sequence[core.Sample], classes: int
) -> tuple[float, float]:
    """The mIoU and the boundary IoU, in percent, of the class positions that `label` gives."""

    def scores(sample: core.Sample) -> core.MaskScores:
        labels = core.Runs.encode(label(sample.photo).astype(np.int32))
        return core.MaskScores.of(sample.truth_runs, labels, classes)

    total = sum(core.parallel_map(scores, samples), core.MaskScores.empty(classes))
    metrics = total.metrics(map(str, range(classes)))
    return 100 * metrics["miou"], 100 * metrics["boundary_iou"]


def parts(samples: core.Samples) -> tuple[list[core.Sample], list[core.Sample], list[core.Sample]]:
    """The training, validation and test photos, as `train` divides them."""
    split = make_split(samples, "official", 0)
    return split.context, split.tuning, split.test


def timed(function: Callable[[Any], Any], items: Sequence[Any]) -> tuple[float, list[Any]]:
    """Mean seconds an item, after one call to warm up, and the results."""
    function(items[0])
    start = time.perf_counter()
    results = [function(item) for item in items]
    return (time.perf_counter() - start) / len(items), results


def show(title: str, header: list[str], rows: list[list[Any]], decimals: int = 2) -> None:
    print(core.Table("", title, header, rows, decimals=decimals).markdown(), flush=True)
