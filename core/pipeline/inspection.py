"""Reading one sample, to see whether it can be used."""

import hashlib
from functools import partial

import attrs
import numpy as np

from core.data import DataProblem, Photo, Runs, Sample, resized, sample_of
from core.errors import DataError
from core.io.labels import same_aspect
from core.runtime import cached


@attrs.frozen(eq=False)
class Look:
    """What is kept of a photo's pixels."""

    fingerprint: str  # model files record these, so the method must stay the same
    shape: tuple[int, int]
    deep_values: np.ndarray | None  # a sample of them, if the photo has more than 8 bits


@attrs.frozen(eq=False)
class Inspection:
    look: Look
    pixels: np.ndarray  # (1 + K,) of void, and of each class
    mask_shape: tuple[int, int]  # as stored


def inspect(sample: Sample, class_count: int) -> Inspection | DataProblem:
    try:
        return _inspect(sample, class_count)
    except DataError as error:
        name = sample.photo.name
        message = str(error).removeprefix(f"{name}: ")
        remedy = "" if "bands" in message else "Replace or remove the file."
        return DataProblem("error", "unusable image", name, message, remedy)


@cached
def _inspect(sample: Sample, class_count: int) -> Inspection:
    look, truth = look_at(sample.photo), sample.truth_runs
    if not same_aspect(truth.shape, look.shape):
        (height, width), (rows, columns) = look.shape, truth.shape
        raise DataError(f"its size is {width}x{height}, but its mask's is {columns}x{rows}.")
    if truth.values.min() < -1 or truth.values.max() >= class_count:
        raise DataError(f"its truth has values outside -1 (void) to {class_count - 1}.")
    fitted = truth if truth.shape == look.shape else _resized_truth(sample, look.shape)
    return Inspection(
        look, np.bincount(fitted.values + 1, fitted.lengths, class_count + 1), truth.shape
    )


@cached
def look_at(photo: Photo) -> Look:
    values = photo.values
    deep_values = None if values.dtype == np.uint8 else sample_of(values)
    return Look(hashlib.sha256(values.data).hexdigest()[:20], values.shape[:2], deep_values)


def with_truth_at(sample: Sample, shape: tuple[int, int]) -> Sample:
    return attrs.evolve(sample, truth=partial(_resized_truth, sample, shape))


def _resized_truth(sample: Sample, shape: tuple[int, int]) -> Runs:
    return Runs.encode(resized(sample.truth, shape))
