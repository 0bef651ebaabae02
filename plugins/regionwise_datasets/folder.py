"""Readers for folders of photos and masks."""

from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import attrs

import core
from regionwise_datasets import layers, layout, pairing, rivals
from regionwise_datasets.class_tables import find_table
from regionwise_datasets.encoding import (
    Summary,
    all_values,
    any_in_colour,
    choose_reading,
    mask_keys,
    summarise,
)
from regionwise_datasets.findings import Findings
from regionwise_datasets.known_sets import known_rules, preferred_encoding
from regionwise_datasets.legend import Legend
from regionwise_datasets.reader import Entry, Listing, Reader
from regionwise_datasets.soft import cut_if_soft, refuse_lossy
from regionwise_datasets.sources import Source, paged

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
    per_class: bool | None = None  # whether a photo's binary masks are classes, or are merged
    variable: str | None = None  # the mask's name in .mat and .npz files

    table: ClassVar[list[core.ClassRow]] = []  # the classes if no file names them

    def locate(self) -> Path:
        if self.root is None and self.images and self.masks:
            return self.images.parent
        return super().locate()

    def list_files(self, root: Path, findings: Findings) -> Listing:
        photo_root = subfolder(root, self.images)
        matches = self._match(root, photo_root, findings)
        files = paged(photo_root, matches, self.variable, findings)
        stored = dict(findings.read_each(summarise, files))
        rows = self._rows(root, stored, findings)
        if self.encoding == "auto":
            stored = cut_if_soft(stored, rows, self.void, findings)
        stored = refuse_lossy(stored, findings)
        sources, own_rows = layers.combine(
            photo_root, matches, stored, rows, self.per_class, findings
        )
        merged = [source for source in sources if source not in stored]
        stored |= dict(findings.read_each(summarise, merged))
        summaries = {source: stored[source] for source in sources if source in stored}
        summaries = self.labelled(summaries, sources, findings)

        rows, void = self.conventions(own_rows or rows, summaries, sources, findings)
        reading = "index" if own_rows else choose_reading(summaries, rows, self.encoding)
        legend = Legend(summaries, reading, rows, void, findings)
        classes = legend.classes() if summaries else {}
        entries = []
        for source, summary in summaries.items():
            photo, labels = sources[source], partial(mask_keys, source.absolute(), reading)
            part = matches[photo][0].part
            entries.append(
                Entry(photo_root / photo, photo, labels, summary.shape, part, source.page)
            )
        return Listing(entries, classes)

    def _match(
        self, root: Path, photo_root: Path, findings: Findings
    ) -> dict[Path, list[pairing.Match]]:
        """Find the masks of each photo, by its path under `photo_root`."""
        files = layout.images_under(photo_root, core.ARRAY_SUFFIXES)
        photos, masks = layout.photos_and_masks(files)
        mask_root = root
        if self.masks and (named := _in_folders_called(self.masks, root)):
            masks = named
        elif (mask_root := subfolder(root, self.masks)) != photo_root:
            found = layout.images_under(mask_root, core.ARRAY_SUFFIXES)
            masks = found if self.masks else layout.photos_and_masks(found)[1]
        if self.images and mask_root != photo_root:
            photos = layout.images_under(photo_root)
        taken = {mask_root / mask for mask in masks}
        photos = [photo for photo in photos if photo_root / photo not in taken]
        masks = preferred_encoding([mask for mask in masks if not layout.is_skipped(mask)] or masks)
        matches = pairing.match(photo_root, photos, mask_root, masks, findings, tags=True)
        matches = rivals.without_copies(matches)
        if not (self.masks or self.table):  # a format with its own table has its own folders too
            rivals.refuse_unnamed(root, photo_root, matches)
        return matches

    def _rows(
        self, root: Path, masks: dict[Source, Summary], findings: Findings
    ) -> list[core.ClassRow]:
        rows: list[core.ClassRow] = []
        if self.classes or self.reads_tables():
            path, rows = find_table(root, self.classes, _ids_used(masks, self.void))
            if path:
                findings.notes.append(f"Classes are from {path.name}.")
        return self.complete(rows or self.table)

    def labelled(
        self, masks: dict[Source, Summary], photos: dict[Source, Path], findings: Findings
    ) -> dict[Source, Summary]:
        """Return the masks without the placeholders that a set has for its hidden labels."""
        return masks

    def conventions(
        self,
        rows: list[core.ClassRow],
        masks: dict[Source, Summary],
        photos: dict[Source, Path],
        findings: Findings,
    ) -> tuple[list[core.ClassRow], tuple[str, ...]]:
        """Return the class table and the void values, as the set's own conventions amend them."""
        return known_rules(rows, self.void, masks, photos, findings)

    def reads_tables(self) -> bool:
        return not self.table

    def complete(self, rows: list[core.ClassRow]) -> list[core.ClassRow]:
        return rows


def _in_folders_called(name: Path, root: Path) -> list[Path]:
    """List the masks in every folder of this name, unless it is the path of one folder."""
    if (root / name).is_dir() or name.is_dir():
        return []
    files = layout.images_under(root, core.ARRAY_SUFFIXES)
    return [file for file in files if f"/{name.as_posix()}/" in f"/{file.as_posix()}"]


def _ids_used(masks: dict[Source, Summary], void: tuple[str, ...]) -> int | None:
    """Return how many ids, counting from 0, a list of names needs to cover these masks."""
    if not masks or any_in_colour(masks):
        return None
    values = all_values(masks)
    if values == {0, 255} or any(mask.lossy for mask in masks.values()):
        return 2
    ids = {value for value in values - {255, 65535} if str(value) not in void}
    return max(ids, default=0) + 1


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
    table: ClassVar[list[core.ClassRow]] = [
        core.ClassRow(name, i, voc_colour(i)) for i, name in enumerate(_VOC_NAMES.split())
    ]

    def reads_tables(self) -> bool:
        return True

    def complete(self, rows: list[core.ClassRow]) -> list[core.ClassRow]:
        """Give PASCAL's palette to a table that has no colours."""
        if any(row.colour for row in rows):
            return rows
        return [
            attrs.evolve(row, colour=voc_colour((row.id or 0) % 256))
            for row in core.numbered_rows(rows)
        ]
