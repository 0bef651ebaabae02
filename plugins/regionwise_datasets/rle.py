"""The reader for Kaggle's tables of run lengths."""

import itertools
import re
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

import attrs
import numpy as np

import core
from regionwise_datasets.documents import Annotated, Document, DocumentReader, read_long_rows
from regionwise_datasets.drawing import Patch, Shape, Size, checked_size
from regionwise_datasets.exports import PhotoFinder
from regionwise_datasets.findings import Findings

# Each column's headings, the likeliest first, in lower case and without punctuation.
_RUNS = "encodedpixels? (mask)?rles?(mask)? (rle)?encoding segmentation annotation pixels mask"
_PHOTO_AND_CLASS = "(image|img)(id|name)?(class|label)(id)?"
_PHOTO = f"{_PHOTO_AND_CLASS} (image|img|file|photo)(id|name|filename|path)? id name"
_CLASS = "class(id|name)? label(id|name)? category(id|name)?"
_HEIGHT, _WIDTH = "(image|img)?height", "(image|img)?width"
_NO_RUNS = ("", "-1", "-1.0", "nan", "na", "n/a", "#n/a", "none", "null")
_NAME_THEN_CLASS = re.compile(r"(.+\.(?:jpe?g|png|bmp|tiff?|webp))_([^.]+)", re.I)
_SAMPLED = 20  # masks that decide how runs are counted


@attrs.frozen
class _Row:
    photo: str
    name: str  # of the class
    runs: np.ndarray  # (R, 2) start and length
    size: Size | None


@attrs.frozen(kw_only=True)
class Rle(DocumentReader):
    """Kaggle's CSV: pairs of a start and a length, which count down the columns from 1."""

    column: str | None = None  # the one that holds the class, or "none"
    order: Literal["auto", "columns", "rows"] = "auto"

    suffixes: ClassVar[tuple[str, ...]] = (".csv", ".tsv")

    def is_candidate(self, file: Path) -> bool:
        return super().is_candidate(file) and "submission" not in file.stem.casefold()

    def read_documents(
        self, files: list[Path], finder: PhotoFinder, findings: Findings
    ) -> dict[Path, Document]:
        tables = dict(findings.read_each(self._read, files))
        if tables and not any(tables.values()):
            message = "has no rows under headings such as ImageId and EncodedPixels."
            findings.error("no run lengths", files[0], message, "Check its header.")
        return {
            file: self._document(file, _from_zero(file, rows, findings), finder, findings)
            for file, rows in tables.items()
            if rows
        }

    def unlisted_background(
        self, documents: dict[Path, Document], finder: PhotoFinder
    ) -> list[Path]:
        """A table that lists no empty photo leaves them out. Other folders are unlabelled."""
        lists_empty = any(
            not photo.shapes for found in documents.values() for photo in found.photos
        )
        if lists_empty and self.empty == "auto":
            return []
        unclaimed = finder.unclaimed()
        folders = {photo.parent for photo in set(finder.photos) - set(unclaimed)}
        return [photo for photo in unclaimed if photo.parent in folders]

    def _read(self, file: Path) -> list[_Row]:
        table = read_long_rows(file)
        for place, header in enumerate(table[:10]):  # a title may stand above the header
            runs, photo = _column(header, _RUNS), _column(header, _PHOTO)
            if runs is not None and photo is not None:
                rows = [cells for cells in table[place + 1 :] if cells != header]
                break
        else:
            return []
        if not any(re.fullmatch(r"[\d\s,.\[\]-]*", cells[runs]) for cells in rows):
            return []  # such as a table of the masks' file names
        sides = [at for side in (_HEIGHT, _WIDTH) if (at := _column(header, side)) is not None]
        joined = _column(header, _PHOTO_AND_CLASS) is not None
        class_at = None if joined else self._class_column(file, header, rows, {runs, photo, *sides})
        found = []
        for cells in rows:
            written, name = cells[photo], "" if class_at is None else cells[class_at]
            with core.reading(f"{file}: the row of '{written}'", "run lengths"):
                if class_at is None and (both := _NAME_THEN_CLASS.fullmatch(written)):
                    written, name = both.groups()
                elif joined:
                    written, _, name = written.rpartition("_")
                if not written:
                    raise ValueError("it names no photo")
                stated = [int(float(cells[at])) for at in sides if cells[at]]
                size = checked_size((stated[0], stated[1])) if len(stated) == 2 else None
                name = re.sub(r"^(\d+)[.,]0+$", r"\1", name)
                found.append(_Row(written, name, _parse(cells[runs]), size))
        return found

    def _class_column(
        self, file: Path, header: list[str], rows: list[list[str]], taken: set[int]
    ) -> int | None:
        if self.column in header:
            return header.index(self.column)
        found = _column(header, _CLASS)
        others = [
            heading
            for at, heading in enumerate(header)
            if heading and at not in taken and 1 < len({cells[at] for cells in rows}) < len(rows)
        ]
        if self.column == "none":
            return None
        if self.column or (found is None and others):
            raise core.DataError(
                f"{file}: it has the columns {', '.join(header)}. Set dataset.column=NAME to the "
                "one that holds the class, or dataset.column=none."
            )
        return found

    def _document(
        self, file: Path, rows: list[_Row], finder: PhotoFinder, findings: Findings
    ) -> Document:
        if self.order == "auto" and _follow_rows(rows, finder):
            message = "has runs that seem to follow the rows, where Kaggle's follow the columns."
            findings.error("order of runs", file, message, "Set dataset.order=rows or columns.")
        by_photo = defaultdict(list)
        for row in rows:
            by_photo[row.photo].append(row)
        photos = []
        for name, own in by_photo.items():
            own.sort(key=lambda row: -row.runs[:, 1].sum())  # smaller ones lie on top
            shapes = [
                Shape(
                    (row.name,) if row.name else (),
                    "mask",
                    mask=partial(_decode, row.runs.tobytes(), self.order == "rows"),
                )
                for row in own
                if len(row.runs)
            ]
            photos.append(Annotated(name, shapes, own[0].size))
        return Document(photos)


def _column(header: list[str], headings: str) -> int | None:
    pairs = itertools.product(headings.split(), enumerate(map(core.bare_name, header)))
    return next((at for pattern, (at, cell) in pairs if re.fullmatch(pattern, cell)), None)


def _parse(text: str) -> np.ndarray:
    words = [] if text.casefold() in _NO_RUNS else re.sub(r"[,\[\]]", " ", text).split()
    if len(words) % 2 or not all(word.isdecimal() and len(word) < 16 for word in words):
        raise ValueError("they must be pairs of whole numbers: a start and a length")
    runs = np.array(words, np.int64).reshape(-1, 2)
    if runs.max(initial=0) > core.MAX_PIXELS:
        raise ValueError(f"a run is past the limit of {core.MAX_PIXELS:,} pixels")
    return runs[runs[:, 1] > 0].astype(np.int32)


def _from_zero(file: Path, rows: list[_Row], findings: Findings) -> list[_Row]:
    """Return the rows with starts that count from 0.

    In SIIM's tables a start counts from the end of the run before. Taken as positions, such runs
    are out of order and overlap.
    """

    def are_gaps(runs: np.ndarray) -> bool:
        starts, lengths = runs[runs[:, 0].argsort()].T
        unordered = (np.diff(runs[:, 0]) <= 0).any()
        return bool(unordered and (np.diff(starts) < lengths[:-1]).mean() > 0.5)

    sample = list(itertools.islice((row.runs for row in rows if len(row.runs) > 2), _SAMPLED))
    relative = sum(map(are_gaps, sample)) > len(sample) / 2
    if relative:
        findings.notes.append(f"In {file.name}, each start counts from the end of the run before.")
    elif zero := next((row for row in rows if not row.runs[:, 0].all()), None):
        message = f"has a run of {zero.photo} that starts at 0, but pixels count from 1."
        findings.error("runs from zero", file, message, "Add 1 to every start.")
    moved = []
    for row in rows:
        starts, lengths = row.runs.T.astype(np.int64)
        starts = np.cumsum(starts + lengths) - lengths if relative else (starts - 1).clip(0)
        runs = np.stack([starts.clip(max=core.MAX_PIXELS), lengths], axis=1).astype(np.int32)
        moved.append(attrs.evolve(row, runs=runs))
    return moved


def _follow_rows(rows: list[_Row], finder: PhotoFinder) -> bool:
    """Whether runs repeat after a photo's width rather than its height. A square cannot tell."""
    votes = []
    for row in itertools.islice((row for row in rows if len(row.runs) > 2), _SAMPLED):
        photos = finder.index.find(row.photo)
        try:
            size = row.size or (core.upright_shape(finder.folder / photos[0]) if photos else ())
        except core.DataError:  # reported when the photo is checked
            continue
        if size:
            down, across = (_drift(np.sort(row.runs[:, 0]), side) for side in size)
            votes.append(across <= 5 and down > 3 * (across + 1))
    return sum(votes) > len(votes) / 2


def _drift(starts: np.ndarray, period: int) -> float:
    """The usual distance from one period after a start to the nearest start."""
    after = starts.searchsorted(starts + period).clip(1, len(starts) - 1)
    return float(np.median(np.abs(starts[[after - 1, after]] - starts - period).min(axis=0)))


def _decode(data: bytes, along_rows: bool, size: Size) -> Patch:
    """Return only the columns, or rows, that the runs cross."""
    starts, lengths = np.frombuffer(data, np.int32).reshape(-1, 2).T
    ends, line = starts + lengths, size[1] if along_rows else size[0]
    if ends.max() > size[0] * size[1]:
        raise ValueError(f"a run ends at pixel {ends.max():,}, past a photo of {size[1]}x{size[0]}")
    first, last = int(starts.min()) // line, (int(ends.max()) - 1) // line
    flat = np.zeros((last - first + 1) * line, bool)
    for start, end in zip((starts - first * line).tolist(), (ends - first * line).tolist()):
        flat[start:end] = True
    lines = flat.reshape(-1, line)
    return (0, first, lines) if along_rows else (first, 0, lines.T)
