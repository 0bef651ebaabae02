"""Readers for folders of photos and masks."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

import core
from regionwise_datasets import layout, pairing
from regionwise_datasets.class_tables import Row, find_table, numbered
from regionwise_datasets.encoding import choose_reading, mask_keys, summarise
from regionwise_datasets.findings import Findings
from regionwise_datasets.legend import Legend
from regionwise_datasets.reader import Entry, Listing, Reader

_VOC_NAMES = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse "
    "motorbike person pottedplant sheep sofa train tvmonitor"
)


def _void_values(void: Any) -> tuple[str, ...]:
    """One value or a list. A colour is `black`, `#rrggbb`, 'r,g,b' or, in a list, [r,g,b]."""
    if void is None:
        return ()
    items = void if isinstance(void, list | tuple) else [void]
    # Three numbers with a repeat, such as [0,0,0], are one colour rather than three ids.
    if len(items) == 3 and all(isinstance(item, int) for item in items) and len(set(items)) < 3:
        items = [items]
    return tuple(
        ",".join(map(str, item)) if isinstance(item, list | tuple) else str(item) for item in items
    )


@attrs.frozen(kw_only=True)
class Folder(Reader):
    """Photos with masks, in any of the usual layouts."""

    images: Path | None = None
    masks: Path | None = None
    classes: Path | None = None
    void: tuple[str, ...] = attrs.field(default=(), converter=_void_values)
    encoding: Literal["auto", "index", "colour"] = "auto"

    table: ClassVar[list[Row]] = []  # the classes if no file names them

    def locate(self) -> Path:
        if self.root is None and self.images and self.masks:
            return self.images.parent
        return super().locate()

    def list_files(self, root: Path, findings: Findings) -> Listing:
        photo_root, mask_root = subfolder(root, self.images), subfolder(root, self.masks)
        photos, masks = layout.photos_and_masks(layout.images_under(photo_root))
        if mask_root != photo_root:
            found = layout.images_under(mask_root)
            masks = found if self.masks else layout.photos_and_masks(found)[1]
            if self.images:
                photos = layout.images_under(photo_root)
            taken = {mask_root / mask for mask in masks}
            photos = [photo for photo in photos if photo_root / photo not in taken]
        photo_of = pairing.pair(photo_root, photos, mask_root, masks, findings)

        rows: list[Row] = []
        if self.classes or self.reads_tables():
            path, rows = find_table(root, self.classes)
            if path:
                findings.notes.append(f"Classes are from {path.name}.")
        summaries = dict(findings.read_each(summarise, list(photo_of)))
        rows = self.complete(rows or self.table)
        reading = choose_reading(summaries, rows, self.encoding)
        legend = Legend(summaries, reading, rows, self.void, findings)
        classes = legend.classes() if summaries else {}
        entries = []
        for mask, summary in summaries.items():
            photo, labels = photo_of[mask], partial(mask_keys, mask.absolute(), reading)
            entries.append(Entry(photo_root / photo, photo, labels, summary.shape))
        return Listing(entries, classes)

    def reads_tables(self) -> bool:
        return not self.table

    def complete(self, rows: list[Row]) -> list[Row]:
        return rows


def subfolder(root: Path, given: Path | None) -> Path:
    """Resolve a folder that the user named: relative to the root if it is there, else as given."""
    folder = root if given is None else root / given if (root / given).is_dir() else given
    if not folder.is_dir():
        raise core.DataError(f"{folder} is not a folder.")
    return folder


def voc_colour(index: int) -> tuple[int, int, int]:
    """PASCAL's palette: the index's bits go to red, green and blue in turn, highest bit first."""
    red, green, blue = (
        sum((index >> 3 * i + channel & 1) << 7 - i for i in range(3)) for channel in range(3)
    )
    return red, green, blue


@attrs.frozen(kw_only=True)
class Voc(Folder):
    """The PASCAL VOC layout, and CVAT's "Segmentation mask" export."""

    usual_frame: ClassVar[str | None] = "upright"
    table: ClassVar[list[Row]] = [
        Row(name, i, voc_colour(i)) for i, name in enumerate(_VOC_NAMES.split())
    ]

    def reads_tables(self) -> bool:
        return True

    def complete(self, rows: list[Row]) -> list[Row]:
        """Give PASCAL's palette to a table that has no colours."""
        if any(row.colour for row in rows):
            return rows
        return [attrs.evolve(row, colour=voc_colour((row.id or 0) % 256)) for row in numbered(rows)]
