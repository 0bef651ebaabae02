"""Black-and-white masks that JPEG or smooth resizing has given greys."""

from collections.abc import Sequence

import attrs
import numpy as np

import core
from regionwise_datasets.encoding import GREY, Summary, summarise
from regionwise_datasets.findings import Findings
from regionwise_datasets.reader import VOID_NAMES
from regionwise_datasets.sources import Source, brightness

_NOISE = 32  # how far JPEG moves a value from black or white, or its channels apart
_MANY_GREYS = 16


def cut_if_soft(
    masks: dict[Source, Summary], rows: list[core.ClassRow], void: Sequence[str], findings: Findings
) -> dict[Source, Summary]:
    """Return the masks cut at half, if all greys in the whole set are noise or edges."""
    greys = {
        source: np.setdiff1d(mask.colours, [-1, 0, 255 * GREY]) for source, mask in masks.items()
    }
    soft = [source for source, mask in masks.items() if mask.lossy or len(greys[source])]
    if not soft or not _could_be_soft(masks, rows, void):
        return masks
    is_lossy = any(mask.lossy for mask in masks.values())
    levels = np.unique(brightness(np.concatenate(list(greys.values()))))
    # Ids with a void of 255 are all dark, and one grey is a class or a border.
    if not (is_lossy or (len(levels) > 1 and levels[0] < 128 <= levels[-1])):
        return masks
    slopes = []
    for source in soft:
        has_plateau, slope = _shape_of_greys(source)
        if has_plateau:
            return masks
        slopes.append(slope)
    if not is_lossy and len(levels) < _MANY_GREYS and np.mean(slopes) < 0.5:  # thin classes
        return masks
    cause = "are JPEGs" if is_lossy else "have soft edges"
    message = f"{len(soft)} black-and-white masks, such as this one, {cause}."
    findings.report("soft masks", soft[0], message)
    return dict(findings.read_each(summarise, [attrs.evolve(source, cut=True) for source in masks]))


def _could_be_soft(
    masks: dict[Source, Summary], rows: list[core.ClassRow], void: Sequence[str]
) -> bool:
    """Whether the set runs from black to white without colour, and no setting names a grey."""
    colours = np.unique(np.concatenate([mask.colours for mask in masks.values()]))
    colours = colours[colours >= 0]
    if not len(colours) or colours[-1] > 255 * GREY:
        return False
    channels = np.stack([colours >> 16, colours >> 8 & 255, colours & 255])
    levels = brightness(colours)
    named = [row.id for row in rows] + [int(text) for text in void if text.isdecimal()]
    return bool(
        np.ptp(channels, axis=0).max() <= _NOISE
        and levels.min() < _NOISE
        and levels.max() > 255 - _NOISE
        and sum(row.name.casefold() not in VOID_NAMES for row in rows) <= 2
        and set(named) <= {None, -1, 0, 1, 255}
    )


@core.cached
def _shape_of_greys(source: Source) -> tuple[bool, float]:
    """Return whether greys fill areas, as classes do, and the share of them that lie on a slope."""
    import cv2

    mask = source.read()
    levels = brightness(np.maximum(mask.colours(mask.runs.values), 0)).astype(np.uint8)
    image, window = mask.runs.with_values(levels).decode(), np.ones((3, 3), np.uint8)
    low, high = cv2.erode(image, window), cv2.dilate(image, window)
    black, white = 0, 255
    if mask.lossy:  # JPEG may shift a flat area by a level or two
        counts = np.bincount(levels, mask.runs.lengths, 256)
        black, white = int(counts[:4].argmax()), 255 - int(counts[:-5:-1].argmax())
    grey = (image != black) & (image != white)
    middle = (image >= _NOISE) & (image <= 255 - _NOISE)
    has_plateau = (grey & (low == high)).sum() > max(64, grey.sum() / 2) or (
        middle & (high - low < _NOISE // 2)
    ).sum() > max(16, middle.sum() / 10)
    return bool(has_plateau), float(((low < image) & (image < high)).sum() / max(1, grey.sum()))


def refuse_lossy(masks: dict[Source, Summary], findings: Findings) -> dict[Source, Summary]:
    """Report the JPEGs that were not cut at half, and return the other masks."""
    for source in (source for source, mask in masks.items() if mask.lossy):
        findings.error(
            "lossy mask",
            source,
            "is a JPEG, whose compression invents colours, and the masks are not black and white.",
            "Export the masks as PNG.",
        )
    return {source: mask for source, mask in masks.items() if not mask.lossy}
