"""Scores for each region, in a table for one image or for all."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath, PureWindowsPath

import attrs
import numpy as np

import core
from regionwise_given.channels import own_classes

_IMAGE = re.compile(r"(image|img|file|photo)[ _]?(id|name|path)?", re.I)
_REGION = re.compile(r"((region|segment|superpixel|mask)[ _]?(id|index|number)?|id|index)", re.I)
_NUMBER = re.compile(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+|\s*%)?")

Rows = tuple[np.ndarray | None, np.ndarray]  # the regions' numbers if given, and their scores


@attrs.frozen(eq=False)
class ScoreTable:
    columns: list[str]  # the class of each column of scores
    images: dict[str, dict[str, Rows]]  # by stem and then by path, or under "" for one image

    def rows_for(self, photo: core.Photo) -> Rows:
        path = _image_key(photo.id)
        found = self.images.get("") or self.images.get(PurePosixPath(path).name, {})
        ours = {key: rows for key, rows in found.items() if not core.is_elsewhere(key, photo)}
        if found and not ours:
            raise ValueError(f"its rows for {min(found)} are from another folder than {photo.name}")
        if len(found := ours) > 1:
            found = {key: rows for key, rows in found.items() if f"/{key}".endswith(f"/{path}")}
        if len(found) != 1:
            raise ValueError(f"it has no rows, or rows of several images, for {photo.id}")
        return next(iter(found.values()))


@core.remembered
def read_table(path: Path, classes: Sequence[core.Class]) -> ScoreTable:
    """A column for each class, by name or id, and perhaps for the image and the region."""
    with core.reading(path, "as a table of scores"):
        header, *rows = core.read_rows(path) or [[]]
        rows = [row for row in rows if row != header]  # tables that were joined repeat it
        if not rows:
            raise ValueError("it needs a row of class names, and rows of scores under it")
        known = [*classes, *own_classes(classes)]
        names = {str(kind.id): kind.name for kind in known}
        names |= {kind.name.casefold(): kind.name for kind in known}
        names |= {kind.name: kind.name for kind in known}
        scored = {
            at: name
            for at, cell in enumerate(header)
            if (name := names.get(cell) or names.get(cell.casefold()))
        }
        if not scored:
            raise ValueError("its first row must name the classes")
        # A number heads the column of a class, here an ignored one.
        others = [at for at, cell in enumerate(header) if at not in scored and not cell.isdecimal()]
        image = next((at for at in others if _IMAGE.fullmatch(header[at])), None)
        # Whatever its heading, a leading column of whole numbers is the regions'.
        leading = [
            at
            for at in others
            if at < min(scored) and at != image and all(row[at].isdecimal() for row in rows)
        ]
        region = next(
            (at for at in others if _REGION.fullmatch(header[at])), leading[0] if leading else None
        )

        by_image = defaultdict(list)
        for row in rows:
            by_image["" if image is None else _image_key(row[image])].append(row)
        images: dict[str, dict[str, Rows]] = defaultdict(dict)
        for key, found in by_image.items():
            numbers = (
                None
                if region is None
                else np.array([_number(row, region, header) for row in found])
            )
            if numbers is not None and (len(set(numbers)) < len(numbers) or (numbers % 1).any()):
                raise ValueError(f"the regions{key and ' of ' + key} need distinct whole numbers")
            scores = np.array([[_number(row, at, header) for at in scored] for row in found])
            images[PurePosixPath(key).name][key] = numbers, scores
        return ScoreTable(list(scored.values()), dict(images))


def _image_key(name: str) -> str:
    """Without its extension, or the leading zeros that a spreadsheet drops from a number."""
    path = PureWindowsPath(name.casefold())
    path = path.with_suffix("") if path.suffix in core.IMAGE_SUFFIXES else path
    return re.sub(r"(^|/)0+(?=\d+$)", r"\1", path.as_posix())


def _number(row: list[str], column: int, header: list[str]) -> float:
    """With a decimal point or comma, or as a percentage."""
    cell = unicodedata.normalize("NFKC", row[column])
    if not _NUMBER.fullmatch(cell):
        place = f"under '{header[column]}', in the row that starts '{', '.join(row[:3])}'"
        raise ValueError(f"'{cell}' is not a number: {place}" if cell else f"no value {place}")
    text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return float(text.rstrip("%").rstrip() + "e-2") if text.endswith("%") else float(text)
