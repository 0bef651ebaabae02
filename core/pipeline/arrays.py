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
    if any(isinstance(given, str | Path) for given in (images, masks, classes, scores)):
        raise DataError(
            "fit takes lists, not one path. For folders: core.create('dataset', 'folder', ...)."
        )
    images, masks = list(images), list(masks)
    scores = [None] * len(images) if scores is None else list(scores)
    for kind, given in (("masks", masks), ("scores", scores)):
        if len(given) != len(images):
            raise DataError(f"There are {len(images)} images, but {len(given)} {kind}.")
    truths = [_ids(mask, f"masks[{index}]") for index, mask in enumerate(masks)]
    found = {int(value) for truth in truths for value in np.unique(truth.values) if value >= 0}
    if classes is None:
        classes = {number: str(number) for number in found - {_VOID}}
    names = _names(classes)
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


def _names(classes: Sequence[Any] | Mapping[Any, str]) -> dict[int, str]:
    """Names by id, also from another pipeline's classes, or from JSON, whose keys are text."""
    if not isinstance(classes, Mapping):
        pairs = enumerate(classes)
        classes = dict(
            (kind.id, kind.name) if isinstance(kind, Class) else (k, kind) for k, kind in pairs
        )
    try:
        return dict(sorted((int(number), name) for number, name in classes.items()))
    except ValueError:
        raise DataError("`classes` must map ids to names, as in {0: 'sky'}.") from None


def _ids(mask: Any, name: str) -> Runs:
    if isinstance(mask, str | Path):
        if (stored := read_mask(Path(mask))).kind == "colour":
            raise DataError(f"{mask} holds colours, not class ids. Read it as a folder data set.")
        return stored.runs
    array = np.asarray(mask)
    array = array.squeeze(array.shape.index(1)) if array.ndim == 3 and 1 in array.shape else array
    if array.ndim != 2 or array.dtype.kind not in "biuf" or not array.size or (array % 1).any():
        raise DataError(f"{name} must be (H, W) whole numbers, not {array.shape} {array.dtype}.")
    return Runs.encode(array.astype(np.int32))
