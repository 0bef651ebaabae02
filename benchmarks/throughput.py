"""Images a second from file to mask: the presets, and the torch probe with and without DenseCRF."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch

import core
from benchmarks.common import dataset, show
from benchmarks.probe import Probe
from core.evaluation.predictor import Predictor
from core.io.attachments import find_photos
from core.io.output_folder import publishing

_PHOTOS = 12


def _rate(label: Callable[[list[core.Photo]], object], photos: list[core.Photo]) -> float:
    label(photos[:2])
    start = time.perf_counter()
    label(photos[2:])
    return len(photos[2:]) / (time.perf_counter() - start)


def _predict(model: core.Model, photos: list[core.Photo]) -> None:
    with tempfile.TemporaryDirectory() as out, publishing(Path(out), "predict", []) as folder:
        Predictor(model, folder, (), print).run(photos)


def _peer_rate(probe: Probe, crf: bool, photos: list[core.Photo], out: Path) -> float:
    """The better of torch on all cores, and one image on each core."""

    def label(photo: core.Photo) -> None:
        probe.file_to_mask(Path(photo.name), out, crf)

    rates = []
    for threads, mapping in ((os.cpu_count(), map), (1, core.parallel_map)):
        torch.set_num_threads(threads)
        rates.append(_rate(lambda some, mapping=mapping: list(mapping(label, some)), photos))
    return max(rates)


def throughput(data: Path) -> None:
    rows = []
    for name in ("msrc", "camvid", "facade"):
        checked = dataset(data, name)
        test = [sample for sample in checked.samples if sample.part == "test"]
        probe = Probe(
            checked.samples[:2], len(checked.samples.classes)
        )  # weights do not change its speed
        with tempfile.TemporaryDirectory() as folder:
            for sample in test[:: len(test) // (_PHOTOS + 2)][: _PHOTOS + 2]:
                shutil.copy(sample.photo.name, folder)
            photos, out = find_photos(Path(folder)), Path(folder)
            for preset, crf in (("fast", False), ("accurate", True)):
                model = core.Pipeline(preset=preset).fit(checked).model
                ours = _rate(partial(_predict, model), photos)
                (out / "peer").mkdir(exist_ok=True)
                theirs = _peer_rate(probe, crf, photos, out / "peer")
                rows.append(
                    [
                        name,
                        preset,
                        ours,
                        "probe, then DenseCRF" if crf else "linear probe",
                        theirs,
                        ours / theirs,
                    ]
                )
    show(
        "Images a second, on all cores", ["set", "preset", "ours", "peer", "peer's", "ratio"], rows
    )
