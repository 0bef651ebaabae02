"""Checking a data set before any long work starts."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import attrs
import numpy as np

from core.components import contracts
from core.components.guarded import Guarded
from core.data import DataProblem, Photo, Sample, Samples, class_faults
from core.errors import DataError
from core.io.attachments import attach
from core.runtime import cached, distributed_map, stage

_FEWEST_IMAGES = 3  # a class needs one image in each part of a split
_ERRORS_SHOWN = 10


@attrs.frozen(eq=False)
class Checked:
    """A data set's usable samples, with duplicates grouped, and all that is wrong with it."""

    samples: Samples
    class_pixels: np.ndarray  # (K,)
    class_images: np.ndarray  # (K,)
    void_pixels: int
    problems: list[DataProblem]
    fingerprints: dict[str, str]  # of each photo's pixels, by its id

    @property
    def errors(self) -> list[DataProblem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def void_share(self) -> float:
        return self.void_pixels / max(1, self.void_pixels + int(self.class_pixels.sum()))

    def require_usable(self) -> Samples:
        lines = [str(error) for error in self.errors]
        if (more := len(lines) - _ERRORS_SHOWN) > 0:
            lines[_ERRORS_SHOWN:] = [f"... and {more} more: `regionwise check` lists all."]
        if lines:
            raise DataError("\n".join(lines))
        return self.samples


def check(dataset: Any, attachments: Mapping[str, str | Path] | None = None) -> Checked:
    """Read every photo and its truth once. Bad files are listed as problems, and do not raise.

    `attachments` maps a name to a folder with a file for each photo. Raises `DataError` if such a
    folder, or the data set's, does not exist.
    """
    if isinstance(dataset, Checked):
        return attrs.evolve(dataset, samples=_attached(dataset.samples, attachments))
    with stage("check"):
        if not isinstance(dataset, Samples):
            with (reader := Guarded.of("dataset", dataset)).blamed():
                dataset = contracts.samples(reader.component.samples())
        return _check(_attached(dataset, attachments))


def _attached(samples: Samples, attachments: Mapping[str, str | Path] | None) -> Samples:
    if not attachments:
        return samples
    photos = attach([sample.photo for sample in samples], attachments)
    items = [attrs.evolve(sample, photo=photo) for sample, photo in zip(samples, photos)]
    return attrs.evolve(samples, items=items)


def _check(samples: Samples) -> Checked:
    count = len(samples.classes)
    problems = [*samples.problems, *_naming_problems(samples)]
    usable, fingerprints, pixels = [], [], []
    inspect = partial(_inspect, class_count=count)
    for sample, found in zip(samples, distributed_map(inspect, samples.items, "checking")):
        if isinstance(found, DataProblem):
            problems.append(found)
        else:
            usable.append(sample)
            fingerprints.append(found[0])
            pixels.append(found[1])
    counts = np.array(pixels, np.int64).reshape(-1, count + 1)
    present = counts[:, 1:] > 0
    images = present.sum(axis=0)

    if not present.any() and not any(found.severity == "error" for found in problems):
        remedy = "Check dataset.root and dataset.void."
        problems.append(DataProblem("error", "no labels", "", "No pixel is labelled.", remedy))
    for kind, number in zip(samples.classes, images):
        if usable and number < _FEWEST_IMAGES:
            message = f"The class '{kind.name}' is in only {number} images, too rare to learn."
            remedy = "Label more, or use dataset.rename or dataset.ignore."
            problems.append(DataProblem("notice", "rare class", "", message, remedy))

    groups = _join_duplicates(usable, fingerprints, problems)
    rarest = np.where(present, images, np.inf).argmin(axis=1) if count else [0] * len(usable)
    items = [
        attrs.evolve(sample, group=group, stratum=sample.stratum or f"class {rare}")
        for sample, group, rare in zip(usable, groups, rarest)
    ]
    totals = counts.sum(axis=0)
    problems += _similar_names(samples, totals[1:])
    by_id = {sample.photo.id: fingerprint for sample, fingerprint in zip(usable, fingerprints)}
    samples = attrs.evolve(samples, items=items)
    return Checked(samples, totals[1:], images, int(totals[0]), problems, by_id)


def _inspect(sample: Sample, class_count: int) -> tuple[str, np.ndarray] | DataProblem:
    try:
        return _measure(sample, class_count)
    except DataError as error:
        name = sample.photo.name
        message = str(error).removeprefix(f"{name}: ")
        return DataProblem("error", "unusable image", name, message, "Replace or remove the file.")


@cached
def _measure(sample: Sample, class_count: int) -> tuple[str, np.ndarray]:
    """A fingerprint of the pixels, and the pixel counts of void and of each class."""
    fingerprint, shape = _fingerprint(sample.photo)
    truth = sample.truth_runs
    if truth.shape != shape:
        (height, width), (rows, columns) = shape, truth.shape
        raise DataError(f"its size is {width}x{height}, but its mask's is {columns}x{rows}.")
    if truth.values.min() < -1 or truth.values.max() >= class_count:
        raise DataError(f"its truth has values outside -1 (void) to {class_count - 1}.")
    return fingerprint, np.bincount(truth.values + 1, truth.lengths, class_count + 1)


@cached
def _fingerprint(photo: Photo) -> tuple[str, tuple[int, ...]]:
    """Model files record these fingerprints, so the method must stay the same."""
    pixels = photo.pixels
    return hashlib.sha256(pixels.data).hexdigest()[:20], pixels.shape[:2]


def _naming_problems(samples: Samples) -> list[DataProblem]:
    """A photo's id becomes a file name, so it must be unique and stay inside the output folder."""
    faults = class_faults(samples.classes)
    for name, uses in Counter(sample.photo.id for sample in samples).items():
        escapes = ".." in PureWindowsPath(name).parts or PureWindowsPath(name).anchor
        if uses > 1 or escapes or not PurePosixPath(name).name:
            fault = "repeated" if uses > 1 else "not a relative path"
            faults.append(f"The photo id '{name}' is {fault}.")
    remedy = "Change it in the data set."
    return [DataProblem("error", "bad name", "", fault, remedy) for fault in faults]


def _similar_names(samples: Samples, pixels: np.ndarray) -> list[DataProblem]:
    spellings = defaultdict(list)
    for kind, count in zip(samples.classes, pixels):
        spellings[" ".join(kind.name.casefold().split())].append((kind.name, count))
    problems = []
    for (first, count), *rest in spellings.values():
        for other, others in rest:
            both = f"'{first}' ({count} pixels) and '{other}' ({others} pixels)"
            message = f"{both} are separate classes."
            remedy = f"To merge them: 'dataset.rename={{{other}:{first}}}'."
            problems.append(DataProblem("notice", "similar class names", "", message, remedy))
    return problems


def _join_duplicates(
    samples: Sequence[Sample], fingerprints: Sequence[str], problems: list[DataProblem]
) -> list[str]:
    """Each sample's group, after joining the groups that hold the same photo."""
    groups = [sample.group or f"photo {sample.photo.id}" for sample in samples]
    if len(set(fingerprints)) == len(samples):
        return groups
    from scipy.cluster.hierarchy import DisjointSet  # slow to import, and seldom needed

    joined = DisjointSet(groups)
    firsts: dict[str, int] = {}
    for index, fingerprint in enumerate(fingerprints):
        if (first := firsts.setdefault(fingerprint, index)) != index:
            joined.merge(groups[first], groups[index])
            problems.append(_duplicate(samples[index], samples[first]))
    return [joined[group] for group in groups]


def _duplicate(copy: Sample, original: Sample) -> DataProblem:
    kind, message = "duplicate photo", f"is a duplicate of {original.photo.name}."
    remedy = "Splits made here keep the two together."
    if copy.part != original.part:
        kind = "duplicate across splits"
        message += f" They are in the parts {copy.part} and {original.part}."
        remedy = "split=official keeps the set's own lists: remove one to avoid a leak."
    return DataProblem("notice", kind, copy.photo.name, message, remedy)
