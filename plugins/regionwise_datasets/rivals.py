"""Stopping where two folders could each be the truth."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

import core
from regionwise_datasets import layout
from regionwise_datasets.pairing import Match, PhotoIndex
from regionwise_datasets.sources import brightness

_LOOKED_AT = 3  # files of a folder
_MOST_VALUES = 32  # that nearly fill a mask
_NOT_TRUTH = re.compile(r"pred|score|output|result|overlay|region|superpixel|depth|^sam$", re.I)


def without_copies(matches: Mapping[Path, list[Match]]) -> dict[Path, list[Match]]:
    """Drop the folders and formats that repeat the masks in another encoding, such as in colour."""
    twins = defaultdict(list)
    for found in matches.values():
        plain = [match.file for match in found if not match.tag]
        main = min(plain, key=_preference, default=None)
        for file in (match.file for match in found):
            if main and (file.parent, file.suffix) != (main.parent, main.suffix):
                twins[file.parent, file.suffix].append((main, file))
    copies = {file for pairs in twins.values() if _are_copies(pairs) for _, file in pairs}
    return {
        photo: [match for match in found if match.file not in copies]
        for photo, found in matches.items()
    }


def _preference(file: Path) -> tuple[bool, int]:
    return file.suffix.lower() in core.ARRAY_SUFFIXES, len(str(file))


def _are_copies(pairs: Sequence[tuple[Path, Path]]) -> bool:
    """Whether the files of each pair divide their photo alike, whatever their values."""
    for files in pairs:
        try:
            first, second = (core.read_mask(file).runs for file in files)
        except core.DataError:
            return False
        if first.shape != second.shape:
            return False
        values = np.unique(np.stack(first.overlay(second)[:2]), axis=1)
        if any(len(set(side)) < len(side) for side in values):
            return False
    return True


def refuse_folders(files: Sequence[Path]) -> None:
    """Raise `DataError` if these masks of one photo lie in different folders."""
    first, *others = dict.fromkeys(file.parent for file in files)
    if others:
        names = [
            next((name for name in one.parts if name not in other.parts), one.name)
            for one, other in ((first, others[0]), (others[0], first))
        ]
        raise core.DataError(
            f"{first} and {others[0]} both hold masks of the same photos. "
            f"Choose the truth with dataset.masks={names[0]} or dataset.masks={names[1]}."
        )


def refuse_unnamed(root: Path, photo_root: Path, matches: Mapping[Path, Sequence[Match]]) -> None:
    """Raise `DataError` if a folder whose name says nothing holds masks of labelled photos too."""
    used = {(photo_root / photo).parent for photo in matches}
    used |= {match.file.parent for found in matches.values() for match in found}
    unused = defaultdict(list)
    for file in layout.images_under(root, core.ARRAY_SUFFIXES) if matches else []:
        if not (
            (root / file).parent in used or layout.is_skipped(file) or layout.in_photo_folder(file)
        ):
            unused[file.parent].append(file)
    if not unused:
        return
    index = PhotoIndex(list(matches))
    for folder, files in unused.items():
        if any(map(_NOT_TRUTH.search, folder.parts)):
            continue
        twins = [
            (matches[photos[0]][0].file, root / file)
            for file in files
            if (photos := index.tagged(file)[0])
        ]
        are_masks = all(_looks_like_a_mask(file) for _, file in twins[:_LOOKED_AT])
        if 2 * len(twins) >= len(files) and are_masks and not _are_copies(twins):
            refuse_folders(twins[0])


def _looks_like_a_mask(file: Path) -> bool:
    """Whether a file has flat areas of a few values, unlike a thumbnail or a depth map."""
    try:
        mask = core.read_mask(file, 0, lossy=True)
    except core.DataError:
        return False
    runs = mask.runs
    if mask.lossy:
        levels = brightness(mask.colours(runs.values))
        return bool(runs.lengths[(levels < 16) | (levels > 239)].sum() > 0.95 * runs.size)
    pixels = np.sort(np.bincount(np.unique(runs.values, return_inverse=True)[1], runs.lengths))
    return bool(
        pixels[-_MOST_VALUES:].sum() > 0.95 * runs.size and len(runs.values) < runs.size / 3
    )
