"""Helpers for the formats that store shapes: COCO, labelme and YOLO."""

from collections import Counter
from pathlib import Path
from typing import Literal

import attrs
import numpy as np

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.reader import Reader

UNPAINTED = -2  # the key of pixels that no shape covers
DEGENERATE, NO_AREA, BOX = "degenerate shape", "line or point", "box without a polygon"
_BACKGROUNDS = ("background", "_background_", "__background__")
_FARTHEST = 1e6  # pixels; drawing libraries overflow or stall far beyond


@attrs.frozen(kw_only=True)
class ShapeReader(Reader):
    unpainted: Literal["auto", "background", "void"] = "auto"

    def with_unpainted(
        self, classes: dict[int, core.Class], findings: Findings, usual: str = "background"
    ) -> dict[int, core.Class]:
        """Add the class of unpainted pixels, if any: an existing background, or a new one."""
        choice = usual if self.unpainted == "auto" else self.unpainted
        other = "background" if choice == "void" else "void"
        findings.notes.append(
            f"Unpainted pixels are {choice}; dataset.unpainted={other} changes that."
        )
        if choice == "void":
            return classes
        ids = {class_.id for class_ in classes.values()}
        new = core.Class(max(ids) + 1 if 0 in ids else 0, "background", (0, 0, 0))
        named = (class_ for class_ in classes.values() if class_.name.casefold() in _BACKGROUNDS)
        return classes | {UNPAINTED: next(named, new)}


def report_skipped(file: Path, skipped: Counter[str], findings: Findings) -> None:
    for kind, count in skipped.items():
        findings.report("skipped shapes", file, f"{count} skipped, each a {kind}.")


def points_of(coordinates: object) -> np.ndarray:
    """Return (P, 2) x and y. Raises `ValueError` for a point far outside any image."""
    points = np.array(coordinates, float).reshape(-1, 2)
    if not (np.abs(points) < _FARTHEST).all():
        raise ValueError("a point lies far outside its image")
    return points


def has_area(points: np.ndarray) -> bool:
    return len(points) >= 3 and np.linalg.matrix_rank(points - points[0]) == 2


def checked_shape(shape: tuple[int, int]) -> tuple[int, int]:
    if min(shape) < 1 or shape[0] * shape[1] > core.MAX_PIXELS:
        raise ValueError(
            f"its size {shape[1]}x{shape[0]} is outside 1 to {core.MAX_PIXELS:,} pixels"
        )
    return shape
