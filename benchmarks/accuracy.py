"""The presets and their peers, on each set's official test part."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import core
from benchmarks.common import dataset, show

SETS = ("msrc", "camvid", "facade")
_HEADER = [
    "set",
    "method",
    "pixel accuracy",
    "class accuracy",
    "mIoU",
    "mIoU due to context",
    "region accuracy due to context",
]


def _row(name: str, method: str, result: core.Evaluation) -> list[Any]:
    refined = [100 * result.refined[key] for key in ("pixel_accuracy", "class_accuracy", "miou")]
    return [
        name,
        method,
        *refined,
        refined[2] - 100 * result.visual["miou"],
        100 * result.metrics["gain"],
    ]


def presets(data: Path) -> None:
    for name in SETS:
        checked = dataset(data, name)
        rows = [
            _row(
                name, preset, core.evaluate(core.Pipeline(preset=preset), checked, split="official")
            )
            for preset in ("fast", "accurate")
        ]
        show("Presets", _HEADER, rows)


def curves(data: Path) -> None:
    for name in SETS:
        evaluate = partial(
            core.evaluate, core.Pipeline(preset="accurate"), dataset(data, name), split="official"
        )
        rows = [
            _row(name, f"{count} images", evaluate(train_images=count)) for count in (10, 20, 50)
        ]
        show("The accurate preset with few training images", _HEADER, rows)


def peers(data: Path) -> None:
    import torch

    from benchmarks.probe import Probe, dense_crf, onnx_tokens

    torch.set_num_threads(1)
    for name in SETS:
        samples = dataset(data, name).samples
        classes, test = (
            len(samples.classes),
            [sample for sample in samples if sample.part == "test"],
        )
        probe = Probe([sample for sample in samples if sample.part != "test"], classes)
        methods = {
            "linear probe": lambda _, logits: logits.numpy().argmax(axis=0),
            "probe, then DenseCRF": dense_crf,
        }

        def confusion(
            label: Callable[..., np.ndarray],
            sample: core.Sample,
            probe: Probe = probe,
            classes: int = classes,
        ) -> np.ndarray:
            truth = sample.truth
            labels = label(
                sample.photo.pixels, probe.logits(onnx_tokens(sample.photo), truth.shape)
            )
            codes = (truth * (classes + 1) + labels)[truth >= 0]
            return np.bincount(codes, minlength=classes * (classes + 1)).reshape(classes, -1)

        rows = []
        for method, label in methods.items():
            total = np.sum(list(core.parallel_map(partial(confusion, label), test)), axis=0)
            scores = (
                total.trace() / total.sum(),
                np.nanmean(core.recalls(total)),
                np.nanmean(core.ious(total)),
            )
            rows.append([name, method, *(100 * score for score in scores)])
        show("Peers, trained on the same images", _HEADER[:5], rows)


def export_scores(samples: core.Samples, folder: Path) -> None:
    """A probe learns from the training part, and writes its logits for the other parts."""
    from benchmarks.probe import Probe, onnx_tokens

    probe = Probe([sample for sample in samples if sample.part == "train"], len(samples.classes))
    for photo in (sample.photo for sample in samples if sample.part != "train"):
        logits = probe.logits(onnx_tokens(photo), (photo.shape[0] // 4, photo.shape[1] // 4))
        np.save(folder / f"{photo.id}.npy", logits.numpy().astype(np.float16))


def given(data: Path) -> None:
    samples = dataset(data, "camvid").samples
    held_out = attrs.evolve(samples, items=[sample for sample in samples if sample.part != "train"])
    with tempfile.TemporaryDirectory() as folder:
        export_scores(samples, Path(folder))
        result = core.evaluate(
            core.Pipeline(preset="given"), core.check(held_out, {"scores": Path(folder)})
        )
    show("Context on a linear probe's logits", _HEADER, [_row("camvid", "given", result)])
