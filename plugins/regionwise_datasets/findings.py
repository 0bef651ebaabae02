"""The notes and problems that a reader collects while it lists a data set."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import attrs

import core

T = TypeVar("T")
File = TypeVar("File")  # a path, or anything else that prints as one

# Each kind of problem, and its remedy. Errors would give wrong labels; notices would not.
_ERRORS = {
    "ambiguous frame": "Set dataset.frame=upright (as viewers show it) or dataset.frame=stored.",
    "annotated twice": "Remove one or, for COCO, choose with dataset.annotations=FILE.",
    "blended mask": "Export PNG masks without anti-aliasing, and resize only by nearest neighbour.",
    "different pages": "A stack of photos needs a stack with a mask for each page.",
    "no images": "docs/data.md shows the layouts that each reader takes.",
    "several channels": "Save each case's channels as the bands of one TIFF, or keep only one.",
    "several masks": "Remove all but one, or set dataset.masks.",
    "several photos": "Remove one, or set dataset.images.",
    "unknown colour": "Add it to the class table or to dataset.void.",
    "unknown id": "Add it to the class names or, for masks, to dataset.void.",
    "unreadable labels": "Replace or remove the file.",
}
_NOTICES = {
    "labels without a photo": "It is left out: check its name and folder.",
    "listed but missing": "Every photo that is there has a part.",
    "listed twice": "It is kept for training: list it once.",
    "merged masks": "They are merged into one.",
    "overlapping classes": "The smaller area lies on top.",
    "photo without labels": "It is left out: label it, or check its name.",
    "skipped shapes": "Only areas are labels.",
    "soft masks": "They are cut at half: 128 and above is the class 255.",
    "stray pixels": "They are taken as void.",
}


@attrs.frozen
class Findings:
    notes: list[str] = attrs.field(factory=list)
    problems: list[core.DataProblem] = attrs.field(factory=list)

    def report(self, kind: str, file: object, message: str) -> None:
        severity: Any = "error" if kind in _ERRORS else "notice"
        remedy = _ERRORS.get(kind) or _NOTICES[kind]
        self.problems.append(core.DataProblem(severity, kind, str(file), message, remedy))

    def error(self, kind: str, file: object, message: str, remedy: str) -> None:
        """Report an error that only one format has, and so is not in the table above."""
        self.problems.append(core.DataProblem("error", kind, str(file), message, remedy))

    def read_each(
        self, read: Callable[[File], T], files: Sequence[File]
    ) -> Iterator[tuple[File, T]]:
        """Read files in parallel. A damaged file is reported as an error and skipped."""

        def attempt(file: File) -> T | core.DataError:
            try:
                return read(file)
            except core.DataError as error:
                return error

        for file, result in zip(files, core.parallel_map(attempt, files, "reading labels")):
            if isinstance(result, core.DataError):
                message = str(result).removeprefix(f"{file}: ")
                self.report("unreadable labels", file, message)
            else:
                yield file, result
