"""Photos of other sizes than a model learned from: mosaics, enlargements, and huge ones."""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import chdir
from functools import partial
from pathlib import Path

import attrs
import cv2
import numpy as np
import tifffile
from PIL import Image

import core
from benchmarks.common import SETS, dataset, parts, show
from benchmarks.tasks import command

_PHOTOS = 24  # of each test part


def mosaics(samples: Sequence[core.Sample]) -> Iterator[list[core.Sample]]:
    """Threes of one height, in their order. The aerial photos of a three are neighbours."""
    by_height = defaultdict(list)
    for sample in samples:
        by_height[sample.photo.shape[0]].append(sample)
    for alike in by_height.values():
        yield from (alike[at : at + 3] for at in range(0, len(alike) - 2, 3))


def joined(three: Sequence[core.Sample]) -> core.Sample:
    pixels, truth = (
        np.hstack([one.photo.pixels for one in three]),
        np.hstack([one.truth for one in three]),
    )
    return core.Sample(core.Photo(pixels, three[0].photo.id), truth)


def enlarged(sample: core.Sample) -> core.Sample:
    photo = core.Photo(partial(_four_times, sample.photo), sample.photo.id)
    return core.Sample(photo, partial(_four_times_truth, sample))


def _four_times(photo: core.Photo) -> np.ndarray:
    return cv2.resize(photo.pixels, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)


def _four_times_truth(sample: core.Sample) -> np.ndarray:
    return sample.truth.repeat(4, 0).repeat(4, 1)


def rescaled(
    pipeline: core.Pipeline, samples: core.Samples, test: list[core.Sample]
) -> list[float]:
    threes = list(mosaics(test))
    threes = threes[:: 3 * len(threes) // (_PHOTOS + 1) + 1]
    originals = [sample for three in threes for sample in three]
    forms = originals, map(joined, threes), map(enlarged, originals)
    results = (
        core.evaluate_model(pipeline, attrs.evolve(samples, items=list(form))) for form in forms
    )
    return [len(originals), *(100 * result.refined["miou"] for result in results)]


def scales(data: Path) -> None:
    rows = []
    for name in SETS:
        checked = dataset(data, name)
        pipeline = core.Pipeline(preset="accurate").fit(checked)
        rows.append([name, *rescaled(pipeline, checked.samples, parts(checked.samples)[2])])
    show(
        "mIoU by size",
        ["set", "photos", "as they are", "joined in threes", "enlarged 4 times"],
        rows,
    )


def write_mosaic(photos: Sequence[core.Photo], side: int, path: Path) -> None:
    """A square of 512-pixel crops, as a JPEG or a tiled TIFF."""
    crops = [photo.pixels[:512, :512] for photo in photos if min(photo.shape) >= 512]
    chosen = np.random.default_rng(0).integers(len(crops), size=(side // 512,) * 2)
    if path.suffix == ".jpg":
        rows = [np.hstack([crops[at] for at in row]) for row in chosen]
        Image.fromarray(np.vstack(rows)).save(path, quality=90)
    else:
        tiles, shape = (crops[at] for at in chosen.flat), (side, side, 3)
        tifffile.imwrite(path, tiles, shape=shape, dtype="u1", tile=(512, 512), compression="jpeg")


def _light() -> core.Pipeline:
    """A model that is quick enough for a gigapixel. Its masks are no smoother than usual."""
    features = {"side": 224, "layers": [3]}
    choices = {"classifier": {"steps": [100, 100]}, "refiner": "none", "painter": "guided"}
    return core.Pipeline(preset="fast", view=1024, features=features, **choices)


def huge(data: Path) -> None:
    checked, rows = dataset(data, "aerial"), []
    photos = [sample.photo for sample in parts(checked.samples)[2]]
    cases = [
        ("accurate", 4096, "jpg"),
        ("accurate", 12288, "jpg"),
        ("light", 8192, "tif"),
        ("light", 31744, "tif"),
    ]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        core.Pipeline(preset="accurate").fit(checked).save("accurate")
        _light().fit(checked, train_images=10).save("light")
        for model, side, kind in cases:
            write_mosaic(photos, side, Path(f"{side}.{kind}"))
            view = "auto" if model == "accurate" else 1024
            measured = command(f"predict model={model} input={side}.{kind} view={view}")
            rows.append([model, round(side**2 / 1e6), kind, measured])
    show("One huge photo", ["model", "megapixels", "file", "time and peak memory"], rows)
