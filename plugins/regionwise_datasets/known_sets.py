"""Public sets that file names give away, and whose void ids would otherwise become classes."""

import re
from collections import defaultdict
from pathlib import Path

import attrs

import core
from regionwise_datasets.encoding import Summary, all_values, any_in_colour
from regionwise_datasets.findings import Findings
from regionwise_datasets.sources import Source

_ADE20K = re.compile(r"ADE_(train|val)_\d{8}", re.I)
_ADE20K_CLASSES = 150
_CITYSCAPES = re.compile(r"_(leftImg8bit|gtFine|gtCoarse)", re.I)
_CITYSCAPES_CLASSES = 19
# Cityscapes holds each truth several times. The first of these that a set has is read.
_ENCODINGS = [
    f"_gt{quality}_{encoding}"
    for quality in ("fine", "coarse")
    for encoding in ("labelids", "labeltrainids", "color")
]


def preferred_encoding(masks: list[Path]) -> list[Path]:
    """Return the masks without Cityscapes' other encodings of the same truth."""
    by_ending = defaultdict(list)
    for mask in masks:
        by_ending[next(filter(mask.stem.casefold().endswith, _ENCODINGS), None)].append(mask)
    best = next((ending for ending in _ENCODINGS if ending in by_ending), "")
    return sorted(by_ending[None] + by_ending[best])


def holds_label_ids(masks: dict[Source, Summary]) -> bool:
    """Whether Cityscapes masks hold its 34 label ids, rather than its 19 train ids."""
    names = {source.files[0].stem.casefold().rpartition("_")[2] for source in masks}
    if names & {"labelids", "labeltrainids"}:
        return "labelids" in names
    return max(all_values(masks) - {255}, default=0) > _CITYSCAPES_CLASSES


def known_rules(
    rows: list[core.ClassRow],
    void: tuple[str, ...],
    masks: dict[Source, Summary],
    photos: dict[Source, Path],
    findings: Findings,
) -> tuple[list[core.ClassRow], tuple[str, ...]]:
    """Return the class table and void values for ADE20K. Raises `DataError` for Cityscapes."""
    names = [f"{photos[source].stem} {source.files[0].stem}" for source in masks]
    first = next(iter(masks), None)
    in_colour = any_in_colour(masks)
    is_cityscapes = names and all(map(_CITYSCAPES.search, names))
    if is_cityscapes and not (rows or void) and (in_colour or holds_label_ids(masks)):
        raise core.DataError(
            f"{first} is a mask of Cityscapes, in which many values are void. "
            "Use dataset=cityscapes, or name the classes with dataset.classes=FILE."
        )
    if not (names and all(map(_ADE20K.match, names))):
        return rows, void
    if in_colour and not rows:
        raise core.DataError(
            f"{first} is a mask of the full ADE20K, whose colours mix classes and instances. "
            "Use its scene parsing release, ADEChallengeData2016."
        )
    # Some tools save the ids less one, with 255 for void.
    if in_colour or 255 in all_values(masks) or "none" in map(str.casefold, void):
        return rows, void
    if len(rows) == _ADE20K_CLASSES and rows[0].id is None:
        return [attrs.evolve(row, id=number) for number, row in enumerate(rows, 1)], void
    if rows:
        return rows, void
    findings.notes.append("The names are ADE20K's, where 0 is void. dataset.void=none keeps it.")
    return rows, (*void, "0")
