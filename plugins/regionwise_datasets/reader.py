"""The readers' base class, which turns listed files into samples with ids, parts and classes."""

import difflib
import operator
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
from regionwise_datasets.parts import Choice, assign_parts, run_lengths, short_ids
from regionwise_datasets.signatures import report_other_format

VOID_NAMES = ("__ignore__", "void", "unlabelled", "unlabeled")


@attrs.define
class Entry:
    """A photo, and a function that reads its labels as keys: the format's own class values."""

    photo: Path | Callable[[], np.ndarray]
    path: Path  # relative to the root; the photo's id and part come from it
    labels: Callable[[], core.Runs]
    shape: tuple[int, int] | None  # of the labels; None if they are known to be upright
    part: Part | None = None
    page: int | None = None  # of a TIFF stack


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
    bands: tuple[int, ...] = ()  # shown as red, green and blue, counting from 1
    parts: dict[str, Choice] = attrs.field(factory=dict)  # by folder or list; `rest` is all others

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
        return (stem.partition(".rf.")[0] if ".rf." in stem else None), None

    def samples(self) -> core.Samples:
        root, findings = self.locate(), Findings()
        listing = self.list_files(root, findings)
        entries = listing.entries
        if not entries and not any(problem.severity == "error" for problem in findings.problems):
            findings.report("no images", root, "holds no photo with labels in this format.")
            report_other_format(root, type(self).__name__.lower(), findings)
        classes, positions = self._final_classes(listing.classes)
        keys = np.array(sorted(positions), np.int64)
        table = np.array([*(positions[key] for key in keys), -1], np.int32)
        given = {entry.path: entry.part for entry in entries}
        names = dict(zip(given, short_ids(list(given))))
        parts = assign_parts(given, root if root.is_dir() else root.parent, self.parts, findings)
        entries = [entry for entry in entries if entry.path in parts]
        runs = run_lengths([entry.path for entry in entries if entry.page is not None], parts)
        samples = []
        for entry, turn in zip(entries, self._turns(entries, findings)):
            name, (group, stratum) = names[entry.path], self.grouping(entry.path.stem)
            if entry.page is not None:
                group = group or f"{name}, run {entry.page // runs[entry.path]}"
                name = f"{name}_{entry.page:03}"
            truth = partial(_truth, entry.labels, keys, table, turn)
            photo = core.Photo(entry.photo, name, page=entry.page, levels=core.Levels(self.bands))
            samples.append(core.Sample(photo, truth, parts[entry.path], group, stratum))
        if counts := Counter(sample.part for sample in samples if sample.part):
            sizes = ", ".join(f"{count} {part}" for part, count in sorted(counts.items()))
            findings.notes.append(f"Own parts: {sizes}.")
        return core.Samples(samples, classes, self.title(root), findings.notes, findings.problems)

    def _final_classes(
        self, by_key: dict[int, core.Class]
    ) -> tuple[list[core.Class], dict[int, int]]:
        """Return the classes after renaming, merging and ignoring, and each key's position."""
        known = {class_.name for class_ in by_key.values()}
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
        for key, class_ in sorted(by_key.items(), key=lambda item: item[1].name in self.rename):
            name = self.rename.get(class_.name, class_.name)
            if name.casefold() not in VOID_NAMES and not {name, class_.name} & set(self.ignore):
                names[key] = classes.setdefault(name, attrs.evolve(class_, name=name)).name
        for name in set(self.rename.values()) & set(classes):
            members = {by_key[key] for key in names if names[key] == name}
            by_id = sorted(members, key=lambda class_: class_.id)
            classes[name] = attrs.evolve(classes[name], members=tuple(by_id))
        ordered = sorted(classes.values(), key=lambda class_: class_.id)
        position = {class_.name: index for index, class_ in enumerate(ordered)}
        return ordered, {key: position[name] for key, name in names.items()}

    def _turns(self, entries: list[Entry], findings: Findings) -> list[int]:
        """Return the EXIF orientation to apply to each entry's labels (1 for none).

        Labels may be drawn on the upright photo or on the stored one. For a photo turned by 90
        degrees, their size shows which. Other photos follow `frame` if it is set, then the turned
        photos if those agree, then the format's convention.
        """
        rotated = {i: found for i, entry in enumerate(entries) if (found := _rotation(entry))}
        evident = {frame for _, frame in rotated.values() if frame}
        common = evident.pop() if len(evident) == 1 else self.usual_frame
        if self.frame != "auto":
            common = self.frame
        turns = [1] * len(entries)
        for index, (turn, frame) in rotated.items():
            turns[index] = turn if (frame or common) == "stored" else 1
            if not (frame or common):
                message = "has an EXIF rotation, and its labels could be for either frame."
                findings.report("ambiguous frame", entries[index].photo, message)
        if rotated:
            turned = sum(turn > 1 for turn in turns)
            findings.notes.append(
                f"{len(rotated)} photos have an EXIF rotation; the labels of "
                f"{turned} were turned with them."
            )
        return turns


def _rotation(entry: Entry) -> tuple[int, str | None] | None:
    """Return a rotated photo's orientation and, if sizes show it, the frame of its labels."""
    if entry.shape is None or not isinstance(entry.photo, Path):
        return None
    try:
        turn = core.orientation(entry.photo)
        upright = core.upright_shape(entry.photo, entry.page or 0) if turn >= 5 else None
    except core.DataError:  # reported when the photo is checked
        return None
    if upright:
        frames = {"upright": upright, "stored": upright[::-1]}
        for fits in (operator.eq, core.same_aspect):  # a mask may be at another resolution
            fitting = [frame for frame, shape in frames.items() if fits(entry.shape, shape)]
            if len(fitting) == 1:
                return turn, fitting[0]
    return (turn, None) if turn > 1 else None


def _truth(
    labels: Callable[[], core.Runs], keys: np.ndarray, table: np.ndarray, turn: int
) -> core.Runs:
    runs = labels()
    found = np.where(np.isin(runs.values, keys), keys.searchsorted(runs.values), -1)
    runs = runs.with_values(table[found])
    return runs if turn == 1 else core.Runs.encode(core.turn_upright(runs.decode(), turn))
