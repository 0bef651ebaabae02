"""Checking a data set before any long work starts."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import attrs
import numpy as np

from core.components import contracts
from core.components.part import Part
from core.data.attachments import attach
from core.data.photo import Photo
from core.data.samples import DataProblem, Sample, Samples
from core.errors import DataError
from core.runtime.context import cached, stage
from core.runtime.digests import digest
from core.runtime.workers import distributed_map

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

    @property
    def errors(self) -> list[DataProblem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    @property
    def void_share(self) -> float:
        return self.void_pixels / max(1, self.void_pixels + int(self.class_pixels.sum()))

    def require_usable(self) -> Samples:
        errors = self.errors
        if len(errors) > _ERRORS_SHOWN:
            more = [f"... and {len(errors) - _ERRORS_SHOWN} more: `regionwise check` lists all."]
            raise DataError("\n".join([*map(str, errors[:_ERRORS_SHOWN]), *more]))
        if errors:
            raise DataError("\n".join(map(str, errors)))
        return self.samples


def check(dataset: Any, attachments: Mapping[str, Path] | None = None) -> Checked:
    """Read every photo and truth once, and list the problems without raising for them."""
    if isinstance(dataset, Checked):
        return dataset
    with stage("check"):
        if not isinstance(dataset, Samples):
            with Part.of("dataset", dataset).blamed() as component:
                dataset = contracts.samples(component.samples())
        photos = attach([sample.photo for sample in dataset], attachments or {})
        items = [attrs.evolve(sample, photo=photo) for sample, photo in zip(dataset, photos)]
        return _check(attrs.evolve(dataset, items=items))


def _check(samples: Samples) -> Checked:
    count = len(samples.classes)
    problems = [*samples.problems, *_naming_problems(samples)]
    usable, fingerprints, pixels = [], [], []
    jobs = [(sample, count) for sample in samples]
    for sample, found in zip(samples, distributed_map(_inspect, jobs, "checking")):
        if isinstance(found, DataProblem):
            problems.append(found)
        else:
            usable.append(sample)
            fingerprints.append(found[0])
            pixels.append(found[1])
    counts = np.array(pixels, np.int64).reshape(-1, count + 1)
    present = counts[:, 1:] > 0
    images = present.sum(axis=0)

    if not present.any() and not any(it.severity == "error" for it in problems):
        remedy = "Check dataset.root and dataset.void."
        problems.append(DataProblem("error", "no labels", "", "No pixel is labelled.", remedy))
    for it, number in zip(samples.classes, images):
        if usable and number < _FEWEST_IMAGES:
            message = f"The class '{it.name}' is in only {number} images, too rare to learn."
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
    return Checked(attrs.evolve(samples, items=items), totals[1:], images, int(totals[0]), problems)


def _inspect(job: tuple[Sample, int]) -> tuple[str, np.ndarray] | DataProblem:
    try:
        return _measure(*job)
    except DataError as error:
        name = job[0].photo.name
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
    pixels = photo.pixels
    return digest(pixels), pixels.shape[:2]


def _naming_problems(samples: Samples) -> list[DataProblem]:
    """Ids become file names and class names become keys, so each must be unique and harmless."""
    found = []
    for name, uses in Counter(sample.photo.id for sample in samples).items():
        escapes = ".." in PureWindowsPath(name).parts or PureWindowsPath(name).anchor
        if uses > 1 or escapes or not PurePosixPath(name).name:
            found.append(
                f"The photo id '{name}' is {'repeated' if uses > 1 else 'no relative path'}."
            )
    for field in ("id", "name"):
        uses_of = Counter(getattr(it, field) for it in samples.classes)
        found += [f"{n} classes have the {field} '{it}'." for it, n in uses_of.items() if n > 1]
    found += [
        f"The class id {it.id} is outside 0 to 65535."
        for it in samples.classes
        if it.id not in range(65536)
    ]
    return [
        DataProblem("error", "bad name", "", message, "Change it in the data set.")
        for message in found
    ]


def _similar_names(samples: Samples, pixels: np.ndarray) -> list[DataProblem]:
    spellings = defaultdict(list)
    for it, count in zip(samples.classes, pixels):
        spellings[" ".join(it.name.casefold().split())].append((it.name, count))
    return [
        DataProblem(
            "notice",
            "similar class names",
            "",
            f"'{first}' ({count} pixels) and '{other}' ({others} pixels) are separate classes.",
            f"To merge them: 'dataset.rename={{{other}:{first}}}'.",
        )
        for (first, count), *rest in spellings.values()
        for other, others in rest
    ]


def _join_duplicates(
    samples: Sequence[Sample], fingerprints: Sequence[str], problems: list[DataProblem]
) -> list[str]:
    """Each sample's group, after joining the groups that hold the same photo."""
    groups = [sample.group or f"photo {sample.photo.id}" for sample in samples]
    joined: dict[str, str] = {}

    def root(group: str) -> str:
        while group in joined:
            group = joined[group]
        return group

    copies = defaultdict(list)
    for index, fingerprint in enumerate(fingerprints):
        copies[fingerprint].append(index)
    for first, *others in copies.values():
        for other in others:
            if root(groups[other]) != root(groups[first]):
                joined[root(groups[other])] = root(groups[first])
            problems.append(_duplicate(samples[other], samples[first]))
    return [root(group) for group in groups]


def _duplicate(copy: Sample, original: Sample) -> DataProblem:
    kind, message = "duplicate photo", f"is a duplicate of {original.photo.name}."
    remedy = "Splits made here keep the two together."
    if copy.part != original.part:
        kind = "duplicate across splits"
        message += f" They are in the parts {copy.part} and {original.part}."
        remedy = "split=official keeps the set's own lists: remove one to avoid a leak."
    return DataProblem("notice", kind, copy.photo.name, message, remedy)
