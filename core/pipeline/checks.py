"""Checking a data set before any long work starts."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import attrs
import numpy as np

from core.components import contracts
from core.components.guarded import Guarded
from core.data import DataProblem, Levels, Sample, Samples, class_faults
from core.errors import DataError
from core.io.attachments import attach
from core.pipeline.duplicates import join_copies
from core.pipeline.inspection import Inspection, Look, inspect, with_truth_at
from core.runtime import distributed_map, stage

_FEWEST_IMAGES = 3  # a class needs one image in each part of a split
_ERRORS_SHOWN = 10
_PARTICULARS = re.compile(r"\S*[\d/\\']\S*")  # numbers, paths and quoted names in a message
_FEWEST_REPEATS = 3  # of a problem, before they are counted rather than listed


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
    def by_cause(self) -> list[DataProblem]:
        """The problems, errors first. Those that many files share are given once."""
        alike = defaultdict(list)
        for problem in sorted(self.problems, key=lambda problem: problem.severity):
            opening = _PARTICULARS.sub("", problem.message).split()[:4]
            alike[problem.kind, problem.remedy, *opening].append(problem)
        causes = []
        for first, *rest in alike.values():
            if first.file and len(rest) >= _FEWEST_REPEATS:
                causes.append(attrs.evolve(first, others=tuple(other.file for other in rest)))
            else:
                causes += [first, *rest]
        return causes

    @property
    def void_share(self) -> float:
        return self.void_pixels / max(1, self.void_pixels + int(self.class_pixels.sum()))

    def require_usable(self) -> Samples:
        lines = [str(problem) for problem in self.by_cause if problem.severity == "error"]
        if (more := len(lines) - _ERRORS_SHOWN) > 0:
            lines[_ERRORS_SHOWN:] = [f"... and {more} more: `regionwise check` lists all."]
        if lines:
            raise DataError("\n".join(lines))
        return self.samples


def check(
    dataset: Any,
    attachments: Mapping[str, str | Path] | None = None,
    *,
    bands: Sequence[int] = (),
    levels: Levels | None = None,
) -> Checked:
    """Read every photo and its truth once. Bad files are listed as problems, and do not raise.

    `attachments` maps a name to a folder with a file for each photo. `bands` are those of photos
    that have picked none. A model's `levels` replace the mapping that the photos would get. Raises
    `DataError` if a folder does not exist.
    """
    if isinstance(dataset, Checked):
        return attrs.evolve(dataset, samples=_attached(dataset.samples, attachments))
    with stage("check"):
        if not isinstance(dataset, Samples):
            with (reader := Guarded.of("dataset", dataset)).blamed():
                dataset = contracts.samples(reader.component.samples())
        if bands or levels:
            given = levels or Levels(tuple(bands))
            items = [
                attrs.evolve(sample, photo=sample.photo.with_levels(given)) for sample in dataset
            ]
            dataset = attrs.evolve(dataset, items=items)
        return _check(_attached(dataset, attachments), learn=levels is None)


def _attached(samples: Samples, attachments: Mapping[str, str | Path] | None) -> Samples:
    if not attachments:
        return samples
    photos = attach([sample.photo for sample in samples], attachments)
    items = [attrs.evolve(sample, photo=photo) for sample, photo in zip(samples, photos)]
    return attrs.evolve(samples, items=items)


def _check(samples: Samples, learn: bool) -> Checked:
    problems = [*samples.problems, *_naming_problems(samples)]
    usable, inspections = [], []
    inspect_one = partial(inspect, class_count=len(samples.classes))
    for sample, found in zip(samples, distributed_map(inspect_one, samples.items, "checking")):
        if isinstance(found, DataProblem):
            problems.append(found)
            continue
        if found.mask_shape != found.look.shape:
            problems.append(_resizing_notice(sample, found))
            sample = with_truth_at(sample, found.look.shape)
        usable.append(sample)
        inspections.append(found)
    counts = np.array([found.pixels for found in inspections], np.int64)
    counts = counts.reshape(-1, len(samples.classes) + 1)
    totals, present = counts.sum(axis=0), counts[:, 1:] > 0
    images = present.sum(axis=0)
    if not any(problem.severity == "error" for problem in problems):
        problems += _class_problems(samples, images)
    problems += _similar_names(samples, totals[1:])

    looks = [found.look for found in inspections]
    usable, notes, misfits = _with_one_mapping(usable, looks, learn)
    groups, copies = join_copies(usable, [look.fingerprint for look in looks])
    rarest = np.where(present, images, np.inf).argmin(axis=1) if len(images) else [0] * len(usable)
    items = [
        attrs.evolve(sample, group=group, stratum=sample.stratum or f"class {rare}")
        for sample, group, rare in zip(usable, groups, rarest)
    ]
    by_id = {sample.photo.id: look.fingerprint for sample, look in zip(usable, looks)}
    samples = attrs.evolve(samples, items=items, notes=[*samples.notes, *notes])
    return Checked(samples, totals[1:], images, int(totals[0]), problems + misfits + copies, by_id)


def _resizing_notice(sample: Sample, found: Inspection) -> DataProblem:
    (height, width), (rows, columns) = found.look.shape, found.mask_shape
    message = f"its size is {width}x{height}, and its mask's is {columns}x{rows}."
    remedy = "The mask is resized by nearest neighbour."
    return DataProblem("notice", "mask of another size", sample.photo.name, message, remedy)


def _class_problems(samples: Samples, images: np.ndarray) -> list[DataProblem]:
    found = [kind.name for kind, count in zip(samples.classes, images) if count]
    if len(found) < 2:
        message = (
            f"All labelled pixels are of one class, '{found[0]}'"
            if found
            else "Every pixel is void"
        )
        remedy = "Check dataset.root and dataset.void, or label the background too."
        message += ", so nothing can be learned or scored."
        return [DataProblem("error", "too few classes", "", message, remedy)]
    remedy = "Label more, or use dataset.rename or dataset.ignore."
    message = "The class '{}' is in only {} images, too rare to learn."
    return [
        DataProblem("notice", "rare class", "", message.format(kind.name, count), remedy)
        for kind, count in zip(samples.classes, images)
        if count < _FEWEST_IMAGES
    ]


def _with_one_mapping(
    samples: list[Sample], looks: list[Look], learn: bool
) -> tuple[list[Sample], list[str], list[DataProblem]]:
    """Give all photos the levels of the deep training photos. Also returns notes and notices."""
    pairs = zip(samples, (look.deep_values for look in looks))
    deep = {sample: values for sample, values in pairs if values is not None}
    training = [sample for sample in samples if sample.part in ("train", None)] or samples
    levels = samples[0].photo.levels if samples else Levels()
    notes = (
        [f"The bands {list(levels.bands)} are read as red, green and blue."] if levels.bands else []
    )
    if (
        learn
        and not levels.low
        and (found := [deep[sample] for sample in training if sample in deep])
    ):
        levels = levels.learned(found)
    if deep:
        notes.append(f"{len(deep)} photos have over 8 bits. Read as 0 to 255: {levels}.")
    misfits = [
        DataProblem("notice", "unusual values", sample.photo.name, misfit, "Much detail is lost.")
        for sample, values in deep.items()
        if (misfit := levels.misfit(values))
    ]
    if levels.low:
        samples = [
            attrs.evolve(sample, photo=sample.photo.with_levels(levels)) for sample in samples
        ]
    return samples, notes, misfits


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
