"""What a reader has to say besides the samples."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import attrs

import core

T = TypeVar("T")


@attrs.frozen
class Findings:
    notes: list[str] = attrs.field(factory=list)
    problems: list[core.DataProblem] = attrs.field(factory=list)

    def error(self, kind: str, file: object, message: str, remedy: str) -> None:
        self.problems.append(core.DataProblem("error", kind, str(file), message, remedy))

    def notice(self, kind: str, file: object, message: str, remedy: str) -> None:
        self.problems.append(core.DataProblem("notice", kind, str(file), message, remedy))

    def read_each(
        self, read: Callable[[Path], T], files: Sequence[Path]
    ) -> Iterator[tuple[Path, T]]:
        """Read files in parallel. One that is damaged is an error, and the rest are still read."""

        def attempt(file: Path) -> T | core.DataError:
            try:
                return read(file)
            except core.DataError as error:
                return error

        for file, result in zip(files, core.parallel_map(attempt, files, "reading labels")):
            if isinstance(result, core.DataError):
                message = str(result).removeprefix(f"{file}: ")
                self.error("unreadable labels", file, message, "Replace or remove the file.")
            else:
                yield file, result
