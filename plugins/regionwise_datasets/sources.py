"""Where one photo's mask is stored: in a file, in a page of a stack, or in several binary files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.pairing import Match


@attrs.frozen
class Source:
    files: tuple[Path, ...]
    page: int | None = None
    variable: str | None = None
    cut: bool = False  # at half, into black and white
    ids: tuple[int, ...] = ()  # if each file is a class: the id of no class, then each file's

    def __str__(self) -> str:
        return f"{self.files[0]}{'' if self.page is None else f', page {self.page + 1}'}"

    def absolute(self) -> "Source":
        return attrs.evolve(self, files=tuple(file.absolute() for file in self.files))

    def read(self) -> core.Mask:
        """Return the files as one mask. Raises `DataError` if they cannot be read as one."""
        masks = self.layers()
        if len(masks) == 1 and not self.ids:
            return masks[0]
        areas = (painted(mask).decode() for mask in masks)
        if self.ids:
            ids = core.paint_smaller_on_top(
                masks[0].runs.shape, zip(self.ids[1:], areas), self.ids[0]
            )
            return core.Mask("index", core.Runs.encode(ids), turned=masks[0].turned)
        first = max(masks, key=lambda mask: painted(mask).values.any())
        values, inside = first.runs.decode(), first.runs.values[painted(first).values.argmax()]
        for area in areas:
            values[area] = inside
        return attrs.evolve(first, runs=core.Runs.encode(values))

    def layers(self) -> list[core.Mask]:
        masks = [
            core.read_mask(file, self.page, variable=self.variable, lossy=True)
            for file in self.files
        ]
        for file, mask in zip(self.files, masks):
            if mask.runs.shape != masks[0].runs.shape:
                raise core.DataError(f"{self}: its size is not that of {file}.")
        return [_cut(mask) for mask in masks] if self.cut else masks


def painted(mask: core.Mask) -> core.Runs:
    """Return where a binary mask is neither black nor transparent."""
    return mask.runs.with_values(mask.colours(mask.runs.values) > 0)


def brightness(colours: np.ndarray) -> np.ndarray:
    return ((colours >> 16) + (colours >> 8 & 255) + (colours & 255)) // 3


def _cut(mask: core.Mask) -> core.Mask:
    colours = mask.colours(mask.runs.values)
    values = np.where(colours < 0, -1, 255 * (brightness(colours) >= 128)).astype(np.int32)
    return core.Mask("index", mask.runs.with_values(values).merged(), turned=mask.turned)


def paged(
    root: Path, matches: Mapping[Path, Sequence[Match]], variable: str | None, findings: Findings
) -> list[Source]:
    """Return a source for each mask file, or for each page if its photo is a stack."""
    sources = []
    for photo, found in matches.items():
        wanted = _page_count(root / photo)
        for file in (match.file for match in found):
            count = _page_count(file)
            if wanted and count and count not in (wanted, 1):  # with one, the pages may be bands
                message = f"has {count} pages, but {root / photo} has {wanted}."
                findings.report("different pages", file, message)
            elif wanted and count and count > 1:
                sources += [Source((file,), page, variable) for page in range(count)]
            else:
                sources.append(Source((file,), None, variable))
    return sources


def _page_count(path: Path) -> int | None:
    try:
        return core.page_count(path)
    except core.DataError:  # reported when the file is read
        return None
