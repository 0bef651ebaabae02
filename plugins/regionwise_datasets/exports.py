"""Exports in which one file names many photos: finding those files, and those photos."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

import attrs

import core
from regionwise_datasets import layout, pairing
from regionwise_datasets.findings import Findings
from regionwise_datasets.folder import subfolder
from regionwise_datasets.parts import part_of_file
from regionwise_datasets.shapes import ShapeReader


class PhotoFinder:
    """Finds the photos that annotation files name, and reports those missing or named twice."""

    def __init__(self, root: Path, images: Path | None, findings: Findings) -> None:
        self.root, self.folder, self.findings = root, subfolder(root, images), findings
        self.photos = layout.images_under(self.folder)
        self.index = pairing.PathIndex(self.photos)
        self._claims: dict[Path, tuple[Path, object]] = {}
        self._missing: list[tuple[Path, str]] = []

    def claim(self, file: Path, name: str, labels: object = None, subset: str = "") -> Path | None:
        """Return the photo's path under `folder`, or None if it cannot be used.

        A photo may be named twice if `labels` are equal, as in a project and its export.
        """
        found = self._find(file, name, subset)
        if not found:
            self._missing.append((file, name))
        elif len(found) > 1:
            message = f"names {name}, which is both {found[0]} and {found[1]}."
            self.findings.report("several photos", file, message)
        elif found[0] not in self._claims:
            self._claims[found[0]] = file, labels
            return found[0]
        elif labels is None or labels != self._claims[found[0]][1]:
            first, photo = self._claims[found[0]][0], self.folder / found[0]
            where, remedy = f"both {first} and {file}", "Choose one with dataset.annotations=FILE."
            if first == file:
                where, remedy = f"{file} twice", "Remove one of the two."
            self.findings.error("annotated twice", photo, f"is in {where}.", remedy)
        return None

    def unclaimed(self) -> list[Path]:
        return [photo for photo in self.photos if photo not in self._claims]

    def report_orphans(self, photos: Sequence[Path]) -> None:
        """Report the names that had no photo, and these photos as having no labels."""
        if self._missing and not self._claims:
            file, name = self._missing[0]
            message = f"names photos such as {name}, but none of them is under {self.folder}."
            remedy = "Put them there, or set dataset.images=DIR."
            self.findings.error("no photos", file, message, remedy)
            return
        for file, name in self._missing:
            self.findings.report("labels without a photo", file, f"names {name}, which is missing.")
        pairing.report_unlabelled([self.folder / photo for photo in photos], self.findings)

    def _find(self, file: Path, name: str, subset: str) -> list[Path]:
        folders = file.relative_to(self.root).parts[:-1] if file.is_relative_to(self.root) else ()
        # The end of a file's name, such as train2017, is often a folder's name.
        found = self.index.find(name, [*folders, file.stem.rpartition("_")[2], subset])
        if len(found) > 1:
            found = [path for path in found if not layout.in_label_folder(path)] or found
            if part := layout.part_of_folder(subset) or part_of_file(file.stem):
                found = [path for path in found if layout.part_of_path(path) == part] or found
        return found


@attrs.frozen(kw_only=True)
class ExportReader(ShapeReader):
    annotations: Path | None = None  # one file, instead of all that are under the root
    images: Path | None = None

    suffixes: ClassVar[tuple[str, ...]] = (".json",)

    def locate(self) -> Path:
        return self.annotations.parent if self.annotations and not self.root else super().locate()

    def is_candidate(self, file: Path) -> bool:
        """Whether to read a file that the user did not choose."""
        return file.suffix.lower() in self.suffixes

    def chosen_file(self, root: Path) -> Path | None:
        if root.is_file():
            return root
        if self.annotations and not self.annotations.is_file():
            return root / self.annotations
        return self.annotations

    def annotation_files(self, root: Path) -> list[Path]:
        chosen = self.chosen_file(root)
        return [chosen] if chosen else list(filter(self.is_candidate, core.visible_files(root)))

    def photo_finder(self, root: Path, findings: Findings) -> PhotoFinder:
        if root.is_file():
            root = root.parent.parent if root.parent.name == "annotations" else root.parent
        return PhotoFinder(root, self.images, findings)
