"""Scores for each region, in a table for one image or for all."""

import re
from collections import defaultdict
from pathlib import Path, PureWindowsPath

import attrs
import numpy as np

import core

_REGION = ("region", "region_id", "region id", "id", "segment", "mask", "index", "")
_IMAGE = ("image", "image_id", "image id", "file", "filename", "file_name", "photo")


@attrs.frozen(eq=False)
class ScoreTable:
    columns: list[str]
    images: dict[str, tuple[np.ndarray | None, np.ndarray]]  # region numbers if given, and scores

    def rows_for(self, photo: core.Photo) -> tuple[np.ndarray | None, np.ndarray]:
        names = (photo.id.casefold(), Path(photo.name).stem.casefold(), "")
        for name in names:
            if name in self.images:
                return self.images[name]
        raise ValueError(f"it has no row for the image {photo.id}")


@core.remembered
def read_table(path: Path, names: list[str]) -> ScoreTable:
    """A column for each of the class `names`, and perhaps columns `image` and `region`."""
    with core.reading(path, "as a table of scores"):
        header, *rows = core.read_rows(path)
        if all(_is_number(cell) for cell in header) and not set(header) <= set(names):
            raise ValueError("its first row must name the classes")
        keys = [
            "" if not cell else cell.casefold() if cell not in names else "\0" for cell in header
        ]
        image, region = (
            next((keys.index(it) for it in known if it in keys), None)
            for known in (_IMAGE, _REGION)
        )
        scored = [at for at, key in enumerate(keys) if key not in (*_IMAGE, *_REGION, "area")]
        by_image = defaultdict(list)
        for row in rows:
            if row != header:  # tables that were joined repeat it
                by_image["" if image is None else _image_key(row[image])].append(row)
        images = {}
        for name, found in by_image.items():
            numbers = None if region is None else np.array([_number(row[region]) for row in found])
            if numbers is not None and (len(set(numbers)) < len(numbers) or (numbers % 1).any()):
                raise ValueError(f"the regions{name and ' of ' + name} need distinct whole numbers")
            images[name] = numbers, np.array([[_number(row[at]) for at in scored] for row in found])
        return ScoreTable([header[at] for at in scored], images)


def _image_key(cell: str) -> str:
    path = PureWindowsPath(cell.casefold())
    return (path.with_suffix("") if path.suffix in core.IMAGE_SUFFIXES else path).as_posix()


def _number(cell: str) -> float:
    """With a decimal point or comma, or as a percentage."""
    if not _is_number(cell):
        raise ValueError(f"'{cell}' is not a number")
    text = cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")
    return float(text.rstrip("%").rstrip() + "e-2") if text.endswith("%") else float(text)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\N{MINUS SIGN}]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+|\s*%)?", cell))
