"""The reader for folders of labelme's JSON or MIT LabelMe's XML."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import ClassVar

import attrs
from attrs.validators import ge, le, optional

import core
from regionwise_datasets import layout, pairing, shapes
from regionwise_datasets.class_tables import find_table
from regionwise_datasets.drawing import LINE_WIDTH, Style, draw
from regionwise_datasets.findings import Findings
from regionwise_datasets.labelme_files import Annotation, embedded_photo, read_annotation
from regionwise_datasets.reader import VOID_NAMES, Entry, Listing


@attrs.frozen(kw_only=True)
class LabelMe(shapes.ShapeReader):
    """The labelme tool's JSON, and the XML of MIT's LabelMe (the paper's D3, with keep=16)."""

    classes: Path | None = None
    keep: int | None = attrs.field(default=None, validator=optional(ge(1)))  # most frequent classes
    line_width: int = attrs.field(default=LINE_WIDTH, validator=[ge(0), le(1000)])  # 0 skips them

    usual_frame: ClassVar[str | None] = "upright"

    def list_shapes(self, root: Path, findings: Findings) -> Listing:
        files = [
            file for file in core.visible_files(root) if file.suffix.lower() in (".json", ".xml")
        ]
        read = partial(read_annotation, lines=self.line_width > 0)
        annotations = {file: found for file, found in findings.read_each(read, files) if found}
        style = Style(outlines=True, line_width=self.line_width)
        counts = Counter(area.name for found in annotations.values() for area in found.shapes)
        classes = self._classes(root, counts, findings)
        key_of = {class_.name: key for key, class_ in classes.items()}
        photos = layout.photos_and_masks(layout.images_under(root))[0]
        index, entries = pairing.PathIndex(layout.images_under(root)), {}
        for file, annotation in annotations.items():
            shapes.report_skipped(file, annotation.skipped, findings)
            path = _photo_path(file.relative_to(root), annotation, index)
            if path is None and not annotation.embedded:
                findings.report(
                    "labels without a photo", file, f"names {annotation.photo}, which is missing."
                )
                continue
            if path in entries:
                findings.report("annotated twice", file, f"is a second annotation of {path}.")
                continue
            photo = root / path if path else partial(embedded_photo, file.absolute())
            try:
                shape = annotation.shape or core.Photo(photo).shape
            except core.DataError:
                shape = (1, 1)  # the photo itself is reported when it is checked
            keys = [key_of.get(area.name, shapes.DROPPED) for area in annotation.shapes]
            path = path or file.relative_to(root)
            labels = partial(draw, annotation.shapes, keys, shape, style, file.name)
            entries[path] = Entry(photo, path, labels, shape)
        pairing.report_unlabelled([root / path for path in photos if path not in entries], findings)
        from_mit = any(file.suffix.lower() == ".xml" for file in annotations)
        classes = self.with_unpainted(classes, findings, "void" if from_mit else "background")
        return Listing(list(entries.values()), classes)

    def _classes(
        self, root: Path, counts: Counter[str], findings: Findings
    ) -> dict[int, core.Class]:
        """Take ids from a class table if there is one, and number other names alphabetically."""
        path, rows = find_table(root, self.classes)
        if path:
            findings.notes.append(f"Class ids are from {path.name}.")
        ids = shapes.table_ids(rows)
        names = ids.keys() | counts.keys()
        if self.keep:
            merged: Counter[str] = Counter()
            for name, count in sorted(counts.items()):
                if name not in (*self.ignore, *VOID_NAMES):
                    merged[self.rename.get(name, name)] += count
            kept = dict(merged.most_common(self.keep))
            names = {
                name for name in names if self.rename.get(name, name) in kept or name in self.ignore
            }
        colours = {row.name: row.colour for row in rows}
        return shapes.number_classes(sorted(names), ids, colours, "Set dataset.keep=N.")


def _photo_path(file: Path, annotation: Annotation, index: pairing.PathIndex) -> Path | None:
    """Find an annotation's photo, or None if it is missing or ambiguous.

    A photo of the same name beside the file wins over the path written in the file, because
    renaming both leaves that path out of date.
    """
    written = index.find(f"{file.parent.as_posix()}/{annotation.photo}")
    namesakes = index.find(file.with_suffix("").as_posix() + ".jpg")
    stale = all(path.stem != file.stem for path in written)
    beside = [path for path in namesakes if stale and path.parent == file.parent]
    found = beside or written or namesakes
    return found[0] if len(found) == 1 else None
