"""A folder of labelme's JSON or of MIT LabelMe's XML."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import ClassVar

import attrs
from attrs.validators import ge, optional

import core
from regionwise_datasets import layout, pairing, shapes
from regionwise_datasets.class_tables import find_table, numbered
from regionwise_datasets.findings import Findings
from regionwise_datasets.labelme_files import Annotation, embedded_photo, rasterise, read_annotation
from regionwise_datasets.reader import VOID_NAMES, Entry, Listing

_DROPPED = -1


@attrs.frozen(kw_only=True)
class LabelMe(shapes.ShapeReader):
    """The labelme tool's JSON, and the XML of MIT's LabelMe (the paper's D3, with keep=16)."""

    classes: Path | None = None
    keep: int | None = attrs.field(default=None, validator=optional(ge(1)))  # most frequent classes

    usual_frame: ClassVar[str | None] = "upright"

    def list_files(self, root: Path, findings: Findings) -> Listing:
        files = [it for it in core.visible_files(root) if it.suffix.lower() in (".json", ".xml")]
        annotations = {file: it for file, it in findings.read_each(read_annotation, files) if it}
        classes = self._classes(
            root, Counter(s.name for it in annotations.values() for s in it.shapes), findings
        )
        key_of = {it.name: key for key, it in classes.items()}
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
            keys = [key_of.get(it.name, _DROPPED) for it in annotation.shapes]
            path = path or file.relative_to(root)
            entries[path] = Entry(
                photo, path, partial(rasterise, annotation.shapes, keys, shape, file.name), shape
            )
        pairing.report_unlabelled([root / it for it in photos if it not in entries], findings)
        from_mit = any(file.suffix.lower() == ".xml" for file in annotations)
        return Listing(
            list(entries.values()),
            self.with_unpainted(classes, findings, "void" if from_mit else "background"),
        )

    def _classes(
        self, root: Path, counts: Counter[str], findings: Findings
    ) -> dict[int, core.Class]:
        """Ids are a class table's if there is one. Other names follow alphabetically, from 1."""
        path, rows = find_table(root, self.classes)
        findings.notes.extend([f"Class ids are from {path.name}."] if path else [])
        ids = {row.name: row.id for row in numbered(rows) if row.id is not None and row.id >= 0}
        first = max(ids.values(), default=0) + 1
        names = ids.keys() | counts.keys()
        if self.keep:
            merged: Counter[str] = Counter()
            for name, count in sorted(counts.items()):
                if name not in (*self.ignore, *VOID_NAMES):
                    merged[self.rename.get(name, name)] += count
            kept = dict(merged.most_common(self.keep))
            names = {it for it in names if self.rename.get(it, it) in kept or it in self.ignore}
        ids |= {
            name: number
            for number, name in enumerate(sorted(names - ids.keys() - {"__ignore__"}), first)
        }
        if len(names) > core.MAX_CLASSES:
            raise core.DataError(
                f"{len(names):,} class names are past the limit of {core.MAX_CLASSES:,}. "
                "Set dataset.keep=N."
            )
        colours = {row.name: row.colour for row in rows}
        return {
            ids[it]: core.Class(ids[it], it, colours.get(it) or core.default_colour(ids[it]))
            for it in sorted(names & ids.keys())
        }


def _photo_path(file: Path, annotation: Annotation, index: pairing.PathIndex) -> Path | None:
    """A namesake beside the file comes first: renaming both leaves the written path stale."""
    written = index.find(f"{file.parent.as_posix()}/{annotation.photo}")
    namesakes = index.find(file.with_suffix("").as_posix() + ".jpg")
    stale = all(it.stem != file.stem for it in written)
    beside = [it for it in namesakes if stale and it.parent == file.parent]
    found = beside or written or namesakes
    return found[0] if len(found) == 1 else None
