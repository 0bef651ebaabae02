"""The presets and their peers, on each set's official test part."""

import os
import time
from functools import partial
from pathlib import Path
from typing import Any

import core
from benchmarks.common import dataset, parts, scored, show

SETS = ("msrc", "camvid", "facade", "aerial", "cracks")
_HEADER = ["set", "method", "mIoU", "boundary IoU", "mIoU due to context", "and to the painter"]


def _row(
    name: str, label: str, checked: core.Checked, preset: str, images: int | None = None
) -> list[Any]:
    """The painter's part is measured against `flat`, with context on both sides."""
    evaluate = partial(core.evaluate, dataset=checked, split="official", train_images=images)
    result, flat = (
        evaluate(core.Pipeline(preset=preset, painter=painter)) for painter in (None, "flat")
    )
    miou = result.refined["miou"]
    gains = miou - result.visual["miou"], miou - flat.refined["miou"]
    return [name, label, *(100 * value for value in (miou, result.refined["boundary_iou"], *gains))]


def presets(data: Path) -> None:
    for name in SETS:
        checked = dataset(data, name)
        rows = [_row(name, preset, checked, preset) for preset in ("fast", "accurate")]
        show("Presets", _HEADER, rows)


def curves(data: Path) -> None:
    for name in SETS:
        checked = dataset(data, name)
        rows = [_row(name, f"{count} images", checked, "accurate", count) for count in (10, 20)]
        show("The accurate preset with few training images", _HEADER, rows)


def _training_seconds(checked: core.Checked) -> float:
    with core.session(cache=None):
        start = time.perf_counter()
        core.Pipeline(preset="accurate").fit(checked)
        return time.perf_counter() - start


def peers(data: Path) -> None:
    import torch

    from benchmarks.dense_crf import DenseCrf, bilinear
    from benchmarks.pixel_peers import Forest, UNet
    from benchmarks.probe import Probe

    for name in SETS:
        checked = dataset(data, name)
        (train, val, test), count = parts(checked.samples), len(checked.samples.classes)
        seconds = _training_seconds(checked)
        torch.set_num_threads(os.cpu_count())
        network = UNet.trained(train + val, count, seconds)
        torch.set_num_threads(1)
        crf = DenseCrf.tuned(Probe(train, count).coarse_logits, val, count)
        logits = Probe(train + val, count).coarse_logits
        methods = {
            "linear probe": lambda photo, logits=logits: bilinear(
                logits(photo), photo.shape
            ).argmax(0),
            "probe, then DenseCRF": lambda photo, crf=crf, logits=logits: crf(
                photo.pixels, logits(photo)
            ),
            f"U-Net, {seconds:.0f} s": lambda photo, network=network: network.logits(photo).argmax(
                0
            ),
            f"scikit-image, {seconds:.0f} s": Forest(train + val, seconds).labels,
        }
        rows = [[name, method, *scored(label, test, count)] for method, label in methods.items()]
        show("Peers, trained on the same images", _HEADER[:4], rows)
