"""What every reader does once it has found its files: ids, parts, frames and the class list."""

import difflib
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import ClassVar, Literal

import attrs
import numpy as np

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.layout import Part
from regionwise_datasets.parts import assign_parts, short_ids

VOID_NAMES = ("__ignore__", "void", "unlabelled", "unlabeled")


@attrs.define
class Entry:
    """A photo, and a partial function that returns its labels as a map of the format's own keys."""

    photo: Path | Callable[[], np.ndarray]
    path: Path  # under the root, which gives its id and its part
    labels: Callable[[], core.Runs]
    shape: tuple[int, int] | None  # of the labels; None if they are known to be upright
    part: Part | None = None


@attrs.frozen
class Listing:
    entries: list[Entry]
    classes: dict[int, core.Class]  # by key; any other key is void


@attrs.frozen(kw_only=True)
class Reader:
    root: Path | None = None
    rename: dict[str, str] = attrs.field(factory=dict)  # classes that end with one name merge
    ignore: tuple[str, ...] = ()  # classes that become void
    frame: Literal["auto", "upright", "stored"] = "auto"  # of labels on EXIF-rotated photos

    usual_frame: ClassVar[str | None] = None  # the format's convention, if it has one

    def list_files(self, root: Path, findings: Findings) -> Listing:
        raise NotImplementedError

    def locate(self) -> Path:
        if self.root is None:
            raise core.ConfigError("set dataset.root=DIR to the folder that holds the data.")
        if not self.root.exists():
            raise core.DataError(f"dataset.root: the folder {self.root} does not exist.")
        return self.root

    def title(self, root: Path) -> str:
        return root.resolve().name

    def grouping(self, stem: str) -> tuple[str | None, str | None]:
        """A photo's group and stratum. Roboflow's augmented copies share the name before `.rf.`."""
        return (stem.rpartition(".rf.")[0] or None), None

    def samples(self) -> core.Samples:
        root, findings = self.locate(), Findings()
        listing = self.list_files(root, findings)
        entries = listing.entries
        if not entries and not any(it.severity == "error" for it in findings.problems):
            findings.report("no images", root, "holds no photo with labels in this format.")
        classes, positions = self._final_classes(listing.classes)
        keys = np.array(sorted(positions), np.int64)
        table = np.array([*(positions[key] for key in keys), -1], np.int32)
        paths = [entry.path for entry in entries]
        parts = assign_parts(paths, root if root.is_dir() else root.parent, findings)
        samples = []
        for entry, name, part, turn in zip(
            entries, short_ids(paths), parts, self._turns(entries, findings)
        ):
            truth = partial(_truth, entry.labels, keys, table, turn)
            photo = core.Photo(entry.photo, name)
            samples.append(
                core.Sample(photo, truth, part or entry.part, *self.grouping(entry.path.stem))
            )
        if counts := Counter(sample.part for sample in samples if sample.part):
            findings.notes.append(
                "Own parts: " + ", ".join(f"{n} {part}" for part, n in sorted(counts.items())) + "."
            )
        return core.Samples(samples, classes, self.title(root), findings.notes, findings.problems)

    def _final_classes(
        self, by_key: dict[int, core.Class]
    ) -> tuple[list[core.Class], dict[int, int]]:
        """The classes after renaming, merging and ignoring, and each key's position."""
        known = {it.name for it in by_key.values()}
        for name in (*self.rename, *self.ignore) if known else ():
            if name not in known | set(self.rename.values()):
                close = difflib.get_close_matches(name, known, n=3, cutoff=0)
                raise core.ConfigError(
                    f"there is no class '{name}' to rename or ignore. "
                    f"The nearest: {', '.join(close)}."
                )
        classes: dict[str, core.Class] = {}
        names = {}
        # A merged class keeps the id and colour of the member that already had its name.
        for key, it in sorted(by_key.items(), key=lambda item: item[1].name in self.rename):
            name = self.rename.get(it.name, it.name)
            if name.casefold() not in VOID_NAMES and not {name, it.name} & set(self.ignore):
                names[key] = classes.setdefault(name, attrs.evolve(it, name=name)).name
        ordered = sorted(classes.values(), key=lambda it: it.id)
        position = {it.name: index for index, it in enumerate(ordered)}
        return ordered, {key: position[name] for key, name in names.items()}

    def _turns(self, entries: list[Entry], findings: Findings) -> list[int]:
        """The EXIF orientation that each entry's labels still need.

        Sizes tell the frame for a photo on its side. The others follow those, or the convention.
        """
        rotated = {i: found for i, it in enumerate(entries) if (found := _rotation(it))}
        told = {frame for _, frame in rotated.values() if frame}
        common = (
            self.frame
            if self.frame != "auto"
            else told.pop()
            if len(told) == 1
            else self.usual_frame
        )
        turns = [1] * len(entries)
        for index, (turn, frame) in rotated.items():
            turns[index] = turn if (frame or common) == "stored" else 1
            if not (frame or common):
                message = "has an EXIF rotation, and its labels could be for either frame."
                findings.report("ambiguous frame", entries[index].photo, message)
        if rotated:
            findings.notes.append(
                f"{len(rotated)} photos have an EXIF rotation; the labels of "
                f"{sum(it > 1 for it in turns)} were turned with them."
            )
        return turns


def _rotation(entry: Entry) -> tuple[int, str | None] | None:
    """For a rotated photo, its orientation and, if sizes show it, the frame of its labels."""
    if entry.shape is None or not isinstance(entry.photo, Path):
        return None
    try:
        with core.open_image(entry.photo) as image:
            turn = core.orientation(image)
        upright = core.upright_shape(entry.photo) if turn >= 5 else None
    except core.DataError:  # reported when the photo is checked
        return None
    if upright and upright[0] != upright[1]:
        return turn, "upright" if entry.shape == upright else "stored"
    return (turn, None) if turn > 1 else None


def _truth(
    labels: Callable[[], core.Runs], keys: np.ndarray, table: np.ndarray, turn: int
) -> core.Runs:
    runs = labels()
    found = np.where(np.isin(runs.values, keys), keys.searchsorted(runs.values), -1)
    runs = runs.with_values(table[found])
    return runs if turn == 1 else core.Runs.encode(core.turn_upright(runs.decode(), turn))
