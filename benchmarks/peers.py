"""The peers of the presets, and their logits through DenseCRF, `refine` and `preset=given`."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch

import core
from benchmarks.common import SETS, dataset, parts, scored, show, timed
from benchmarks.dense_crf import DenseCrf, bilinear
from benchmarks.pixel_peers import Forest, UNet
from benchmarks.probe import Probe
from core.pipeline.splits import divide, draw

_LABELLED, _TIMED = 40, 10  # photos
_REFINED = ("camvid", "facade", "aerial")

Logits = dict[core.Photo, np.ndarray]


def probe_logits(samples: core.Samples) -> Logits:
    """For every photo, from a probe that did not learn from it."""
    (train, val, test), logits = parts(samples), {}
    first, second = divide(train + val, (1, 1), 0)
    for learned, seen in ((first, second), (second, first), (train + val, test)):
        probe = Probe(learned, len(samples.classes))
        photos = [sample.photo for sample in seen]
        logits |= dict(zip(photos, core.parallel_map(probe.coarse_logits, photos)))
    return logits


def unet_logits(samples: core.Samples, seconds: float) -> Logits:
    """For the validation and test photos, at their full size."""
    train, val, test = parts(samples)
    torch.set_num_threads(os.cpu_count())
    network = UNet.trained(train + val, len(samples.classes), seconds)
    logits = {sample.photo: network.logits(sample.photo) for sample in val + test}
    torch.set_num_threads(1)
    return logits


def _given(samples: core.Samples, logits: Logits) -> core.Pipeline:
    train, val, _ = parts(samples)
    labelled, names = draw(train + val, _LABELLED, 0), [kind.name for kind in samples.classes]
    images, masks = [one.photo.pixels for one in labelled], [one.truth for one in labelled]
    scores = [logits[one.photo] for one in labelled]
    return core.Pipeline(preset="given").fit(images, masks, names, scores=scores)


def compared(samples: core.Samples, logits: Logits, most: int) -> Iterator[list[Any]]:
    """A row for each of the first `most` methods: its scores, and its time on one core."""
    (_, val, test), count = parts(samples), len(samples.classes)
    makers: dict[str, Callable[[], Callable[[np.ndarray, np.ndarray], np.ndarray]]] = {
        "bilinear": lambda: lambda pixels, scores: bilinear(scores, pixels.shape).argmax(axis=0),
        "DenseCRF, tuned": lambda: DenseCrf.tuned(logits.__getitem__, val, count),
        "refine": lambda: core.refine,
        "preset=given": lambda: _given(samples, logits).predict,
    }
    some = [(one.photo.pixels, logits[one.photo]) for one in test[:: len(test) // _TIMED]]
    for name in list(makers)[:most]:
        method = makers[name]()
        figures = scored(lambda photo, run=method: run(photo.pixels, logits[photo]), test, count)
        with core.session(jobs=1):
            seconds = timed(lambda pair, run=method: run(*pair), some)[0]
        yield [name, *figures, 1000 * seconds]


def _training_seconds(checked: core.Checked) -> float:
    with core.session(cache=None):
        start = time.perf_counter()
        core.Pipeline(preset="accurate").fit(checked)
        return time.perf_counter() - start


def peers(data: Path) -> None:
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    for name in SETS:
        checked, is_refined = dataset(data, name), name in _REFINED
        samples, seconds = checked.samples, _training_seconds(checked)
        (train, val, test), count = parts(samples), len(samples.classes)
        probe = list(compared(samples, probe_logits(samples), 4 if is_refined else 2))
        unet = list(compared(samples, unet_logits(samples, seconds), 3 if is_refined else 1))
        rows = [*(["linear probe", *row] for row in probe), *(["U-Net", *row] for row in unet)]
        forest = scored(Forest(train + val, seconds).labels, test, count)
        rows.append(["scikit-image", "", *forest, ""])
        header = ["model", "then", "mIoU", "boundary IoU", "ms"]
        show(f"{name}, with {seconds:.0f} seconds to train", header, rows)
