"""`refine` and `preset=given` against bilinear upsampling and a tuned DenseCRF."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch

import core
from benchmarks.common import dataset, parts, scored, show, timed
from benchmarks.dense_crf import DenseCrf, bilinear
from benchmarks.pixel_peers import UNet
from benchmarks.probe import Probe
from core.pipeline.splits import divide, draw

_LABELLED, _TIMED = 40, 10  # photos
_UNET_SECONDS = 120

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


def unet_logits(samples: core.Samples) -> Logits:
    """For the validation and test photos, at their full size."""
    train, val, test = parts(samples)
    torch.set_num_threads(os.cpu_count())
    network = UNet.trained(train, len(samples.classes), _UNET_SECONDS)
    return {sample.photo: network.logits(sample.photo) for sample in val + test}


def compared(samples: core.Samples, logits: Logits, learn: bool) -> list[list[Any]]:
    (train, val, test), count = parts(samples), len(samples.classes)
    crf = DenseCrf.tuned(logits.__getitem__, val, count)
    methods: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
        "bilinear": lambda pixels, scores: bilinear(scores, pixels.shape).argmax(axis=0),
        "DenseCRF, tuned": crf,
        "refine": core.refine,
    }
    if learn:
        labelled = draw(train + val, _LABELLED, 0)
        images, masks = [one.photo.pixels for one in labelled], [one.truth for one in labelled]
        names, scores = (
            [kind.name for kind in samples.classes],
            [logits[one.photo] for one in labelled],
        )
        given = core.Pipeline(preset="given").fit(images, masks, names, scores=scores)
        methods["preset=given"] = given.predict
    some = [(one.photo.pixels, logits[one.photo]) for one in test[:: len(test) // _TIMED]]
    rows = []
    for name, method in methods.items():
        figures = scored(
            lambda photo, method=method: method(photo.pixels, logits[photo]), test, count
        )
        with core.session(jobs=1):
            seconds = timed(lambda pair, method=method: method(*pair), some)[0]
        rows.append([name, *figures, 1000 * seconds])
    return [[*row, rows[1][-1] / row[-1]] for row in rows]


def refining(data: Path) -> None:
    import cv2

    cv2.setNumThreads(1)
    for name in ("camvid", "facade", "aerial"):
        samples, rows = dataset(data, name).samples, []
        for model, logits_of in (("probe", probe_logits), ("U-Net", unet_logits)):
            found = compared(samples, logits_of(samples), learn=model == "probe")
            rows += [[name, model, *row] for row in found]
        header = ["set", "logits", "method", "mIoU", "boundary IoU", "ms", "times DenseCRF's speed"]
        show("Another model's logits", header, rows)
