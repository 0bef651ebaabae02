"""The base of readers that only parse their files into documents of named shapes."""

import csv
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

import attrs
from attrs.validators import ge, le, optional

import core
from regionwise_datasets import layout, shapes
from regionwise_datasets.class_tables import find_table
from regionwise_datasets.drawing import Shape, Size, Style, draw
from regionwise_datasets.exports import ExportReader, PhotoFinder
from regionwise_datasets.findings import Findings
from regionwise_datasets.parts import part_of_file
from regionwise_datasets.reader import Entry, Listing

_ONLY_CLASS = "object"  # where no shape has a class
_LONGEST_FIELD = 2**31 - 1


@attrs.frozen
class Annotated:
    """One photo's shapes, from the bottom one up."""

    name: str  # of the photo, as written in the file
    shapes: list[Shape]
    size: Size | None = None  # the photo's own, if the file has none
    subset: str = ""


@attrs.frozen
class Document:
    photos: list[Annotated]
    declared: dict[str, tuple[int, int, int] | None] = attrs.field(factory=dict)  # name to colour
    skipped: Counter[str] = attrs.field(factory=Counter)


@attrs.frozen(kw_only=True)
class DocumentReader(ExportReader):
    classes: Path | None = None
    empty: Literal["auto", "background", "skip"] = "auto"  # photos that have no shape

    usual_frame: ClassVar[str | None] = "upright"

    def read_documents(
        self, files: list[Path], finder: PhotoFinder, findings: Findings
    ) -> dict[Path, Document]:
        """Parse the files, leaving out those of other formats."""
        raise NotImplementedError

    def style(self) -> Style:
        return Style()

    def drawn(self, documents: dict[Path, Document], findings: Findings) -> set[str]:
        """The kinds of shape to draw."""
        return {"polygon", "box", "ellipse", "mask"}

    def unlisted_background(
        self, documents: dict[Path, Document], finder: PhotoFinder
    ) -> list[Path]:
        """The photos that are background although no file names them."""
        return []

    def list_shapes(self, root: Path, findings: Findings) -> Listing:
        finder = self.photo_finder(root, findings)
        documents = self.read_documents(self.annotation_files(root), finder, findings)
        kinds = self.drawn(documents, findings)
        documents = {file: _usable(document, kinds) for file, document in documents.items()}
        classes, key_of = self._classes(root, documents, findings)
        found: list[tuple[Path, Annotated, Path]] = []
        for file, document in documents.items():
            shapes.report_skipped(file, document.skipped, findings)
            for photo in document.photos:
                if path := finder.claim(file, photo.name, photo.shapes, photo.subset):
                    found.append((file, photo, path))
        beside = {path.parent: file for file, _, path in found}
        for path in self.unlisted_background(documents, finder):
            found.append((beside.get(path.parent, root), Annotated(path.name, []), path))
        if self.empty == "skip":
            found = [(file, photo, path) for file, photo, path in found if photo.shapes]
        elif count := sum(not photo.shapes for _, photo, _ in found):
            findings.notes.append(
                f"{count} photos have no shape and count as unpainted; "
                "dataset.empty=skip leaves them out."
            )
        used = {path for _, _, path in found}
        finder.report_orphans([path for path in finder.photos if path not in used])
        entries = []
        for file, photo, path in found:
            source = finder.folder / path
            size = photo.size or (_stored_size(source) if self.frame == "stored" else None)
            keys = [key_of.get(shape.name, shapes.DROPPED) for shape in photo.shapes]
            labels = partial(
                draw, photo.shapes, keys, size or source.absolute(), self.style(), file.name
            )
            part = layout.part_of_folder(photo.subset) or part_of_file(file.stem)
            entries.append(Entry(source, path, labels, size, part))
        return Listing(entries, self.with_unpainted(classes, findings))

    def _classes(
        self, root: Path, documents: dict[Path, Document], findings: Findings
    ) -> tuple[dict[int, core.Class], dict[str, int]]:
        """Return the classes by key, and the key of each name that a shape may have."""
        counts = Counter(shape.name for _, shape in all_shapes(documents))
        colours = {
            name: rgb for found in documents.values() for name, rgb in found.declared.items()
        }
        self._report_unclear(documents, findings)
        names = [name for name in dict.fromkeys([*colours, *sorted(counts)]) if name]
        nameless = set(counts) == {""}
        names = [_ONLY_CLASS] if nameless else names
        rows = find_table(root, self.classes)[1] if self.classes else []
        ids = shapes.table_ids(rows)
        numbers = {name: int(name) for name in names if name.isdecimal() and len(name) < 6}
        if len(set(numbers.values())) == len(names):  # the names are ids, which a table may name
            listed = {number: name for name, number in ids.items()}
            names = [listed.get(number, name) for name, number in numbers.items()]
            ids = ids | dict(zip(names, numbers.values()))
        else:
            numbers = {}
            backgrounds = [name for name in names if name.casefold() in shapes.BACKGROUNDS]
            ids = ids or dict.fromkeys(backgrounds[:1], 0)
        colours |= {row.name: row.colour for row in rows if row.colour}
        names = list(dict.fromkeys([*names, *ids]))
        classes = shapes.number_classes(names, ids, colours, "Check what holds the class.")
        key_of = {class_.name: key for key, class_ in classes.items()} | numbers
        return classes, {"": key_of[_ONLY_CLASS]} if nameless else key_of

    def _report_unclear(self, documents: dict[Path, Document], findings: Findings) -> None:
        """Report shapes that have several classes, or none while others have one."""
        counts = Counter((file, shape.names) for file, shape in all_shapes(documents))
        any_named = any(names for _, names in counts)
        for (file, names), count in counts.items():
            joined = "+".join(names)
            if len(names) > 1 and joined not in (*self.rename, *self.ignore):
                message = f"{count} shapes have the classes {' and '.join(names)} at once."
                remedy = f"Choose with 'dataset.rename={{{joined}:{names[0]}}}'."
                findings.error("several classes", file, message, remedy)
            elif any_named and not names:
                findings.report("skipped shapes", file, f"{count} have no class, and are void.")


@attrs.frozen(kw_only=True)
class LineReader(DocumentReader):
    """A reader for a tool that draws lines but gives them no width."""

    line_width: int | None = attrs.field(default=None, validator=optional([ge(0), le(1000)]))

    def style(self) -> Style:
        return Style(line_width=self.line_width or 0)

    def drawn(self, documents: dict[Path, Document], findings: Findings) -> set[str]:
        kinds = super().drawn(documents, findings)
        if self.line_width is None:
            areas = {shape.name for _, shape in all_shapes(documents) if shape.kind in kinds}
            lines = {s.name: file for file, s in all_shapes(documents) if s.kind == "line"}
            for name in sorted(lines.keys() - areas - set(self.ignore)):
                message = f"'{name or _ONLY_CLASS}' is drawn only with lines, which have no width."
                remedy = "Set dataset.line_width=N pixels (labelme uses 10), or 0 to skip lines."
                findings.error("lines without a width", lines[name], message, remedy)
        return kinds | {"line"} if self.line_width else kinds


def all_shapes(documents: dict[Path, Document]) -> Iterator[tuple[Path, Shape]]:
    for file, document in documents.items():
        yield from ((file, shape) for photo in document.photos for shape in photo.shapes)


def read_long_rows(file: Path) -> list[list[str]]:
    """Read a CSV file in which one field may hold a whole mask."""
    csv.field_size_limit(_LONGEST_FIELD)
    return core.read_rows(file)


def _usable(document: Document, kinds: set[str]) -> Document:
    """Return the document without the shapes that cover nothing, which it counts as skipped."""
    photos, skipped = [], Counter(document.skipped)
    for photo in document.photos:
        kept = []
        for shape in photo.shapes:
            if shape.kind not in kinds:
                hint = " (dataset.line_width=N draws them)" if shape.kind == "line" else ""
                skipped[shape.kind + hint] += 1
            elif shape.is_degenerate:
                skipped[shapes.DEGENERATE] += 1
            else:
                kept.append(shape)
        photos.append(attrs.evolve(photo, shapes=kept))
    return Document(photos, document.declared, skipped)


def _stored_size(photo: Path) -> Size | None:
    try:
        with core.open_image(photo) as image:
            return image.height, image.width
    except core.DataError:  # reported when the photo is checked
        return None
