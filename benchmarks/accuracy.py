"""The presets, on each set's official test part."""

from functools import partial
from pathlib import Path

import core
from benchmarks.common import SETS, dataset, show

_HEADER = ["set", "mIoU", "boundary IoU", "mIoU due to context"]
_OBJECTS = ["change in false objects (%)", "change in true ones found (%)"]


def figures(checked: core.Checked, preset: str, images: int | None = None) -> list[float]:
    """With few images, also the painter's gain over `flat`, with context on both sides."""
    evaluate = partial(core.evaluate, dataset=checked, split="official", train_images=images)
    result = evaluate(core.Pipeline(preset=preset))
    before, after = result.visual, result.refined
    found = [after["miou"], after["boundary_iou"], after["miou"] - before["miou"]]
    found += [after[key] / before[key] - 1 for key in ("false_objects", "true_objects_found")]
    if images:
        flat = evaluate(core.Pipeline(preset=preset, painter="flat"))
        found.append(after["miou"] - flat.refined["miou"])
    return [100 * value for value in found]


def presets(data: Path) -> None:
    for preset in ("accurate", "fast"):
        rows = [[name, *figures(dataset(data, name), preset)] for name in SETS]
        show(f"preset={preset}", _HEADER + _OBJECTS, rows)


def curves(data: Path) -> None:
    for count in (10, 20):
        rows = [[name, *figures(dataset(data, name), "accurate", count)] for name in SETS]
        show(f"{count} training images", [*_HEADER, *_OBJECTS, "mIoU due to the painter"], rows)
