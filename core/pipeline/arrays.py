"""A data set from lists of images and masks, as `Pipeline.fit` takes them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from core.data import Class, Runs, Sample, Samples, as_photo
from core.errors import DataError
from core.io.masks import read_mask

_VOID = 255


def samples_from(
    images: Sequence[Any],
    masks: Sequence[Any],
    classes: Sequence[str] | Mapping[int, str] | None,
    scores: Sequence[Any] | None,
) -> Samples:
    scores = [None] * len(images) if scores is None else scores
    for kind, given in (("masks", masks), ("scores", scores)):
        if len(given) != len(images):
            raise DataError(f"There are {len(images)} images, but {len(given)} {kind}.")
    truths = [_ids(mask, f"masks[{index}]") for index, mask in enumerate(masks)]
    found = {int(value) for truth in truths for value in np.unique(truth.values) if value >= 0}
    if classes is None:
        classes = {number: str(number) for number in found - {_VOID}}
    names = dict(sorted(classes.items()) if isinstance(classes, Mapping) else enumerate(classes))
    if found == {0, _VOID} and _VOID not in names:
        raise DataError("The masks hold only 0 and 255, which is void. Pass `mask > 0` instead.")
    position = {number: index for index, number in enumerate(names)}
    samples = []
    for index, (image, given, truth) in enumerate(zip(images, scores, truths)):
        truth, unknown = truth.renumbered({_VOID: -1} | position)
        if unknown:
            raise DataError(f"masks[{index}] holds {unknown[0]}, which is not in `classes`.")
        samples.append(Sample(as_photo(image, given), truth))
    return Samples(samples, [Class(int(number), str(name)) for number, name in names.items()])


def _ids(mask: Any, name: str) -> Runs:
    if isinstance(mask, str | Path):
        if (stored := read_mask(Path(mask))).kind == "colour":
            raise DataError(f"{mask} holds colours, not class ids. Read it as a folder data set.")
        return stored.runs
    array = np.asarray(mask)
    if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size or (array % 1).any():
        raise DataError(f"{name} must be (H, W) whole numbers, not {array.shape} {array.dtype}.")
    return Runs.encode(array.astype(np.int32))
