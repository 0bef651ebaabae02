"""What the readers of shapes share: unpainted pixels, class numbers and skipped shapes."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

import attrs

import core
from regionwise_datasets import signatures
from regionwise_datasets.drawing import UNPAINTED
from regionwise_datasets.findings import Findings
from regionwise_datasets.reader import Listing, Reader

DROPPED = -1  # the key of a shape that has no class, and so is void
MAX_ID = 65535
DEGENERATE, BOX = "degenerate shape", "box without a polygon"
BACKGROUNDS = ("background", "_background_", "__background__")


@attrs.frozen(kw_only=True)
class ShapeReader(Reader):
    unpainted: Literal["auto", "background", "void"] = "auto"

    def list_shapes(self, root: Path, findings: Findings) -> Listing:
        raise NotImplementedError

    def list_files(self, root: Path, findings: Findings) -> Listing:
        listing = self.list_shapes(root, findings)
        explained = any(problem.kind == "unreadable labels" for problem in findings.problems)
        if not (listing.entries or explained):
            hint = Findings()
            signatures.report_other_format(root, type(self).__name__.lower(), hint)
            findings.problems[:] = hint.problems or findings.problems  # the rest follow from it
        return listing

    def with_unpainted(
        self, classes: dict[int, core.Class], findings: Findings, usual: str = "background"
    ) -> dict[int, core.Class]:
        """Add the class of unpainted pixels, if any: an existing background, or a new one."""
        choice = usual if self.unpainted == "auto" else self.unpainted
        other = "background" if choice == "void" else "void"
        findings.notes.append(
            f"Unpainted pixels are {choice}; dataset.unpainted={other} changes that."
        )
        if choice == "void":
            return classes
        ids = {class_.id for class_ in classes.values()}
        new = core.Class(max(ids) + 1 if 0 in ids else 0, "background", (0, 0, 0))
        named = (class_ for class_ in classes.values() if class_.name.casefold() in BACKGROUNDS)
        return classes | {UNPAINTED: next(named, new)}


def table_ids(rows: list[core.ClassRow]) -> dict[str, int]:
    return {
        row.name: row.id for row in core.numbered_rows(rows) if row.id is not None and row.id >= 0
    }


def number_classes(
    names: Sequence[str],
    ids: Mapping[str, int],
    colours: Mapping[str, tuple[int, int, int] | None],
    remedy: str,
) -> dict[int, core.Class]:
    """Return classes by id. Names that `ids` lacks are numbered in order, after its highest."""
    if len(names) > core.MAX_CLASSES:
        raise core.DataError(
            f"{len(names):,} class names are past the limit of {core.MAX_CLASSES:,}. {remedy}"
        )
    unlisted = [name for name in names if name not in ids and name != "__ignore__"]
    first = max(ids.values(), default=0) + 1
    ids = {**ids, **{name: number for number, name in enumerate(unlisted, first)}}
    return {
        ids[name]: core.Class(ids[name], name, colours.get(name) or core.default_colour(ids[name]))
        for name in names
        if name in ids
    }


def report_skipped(file: Path, skipped: Counter[str], findings: Findings) -> None:
    for kind, count in (+skipped).items():
        findings.report("skipped shapes", file, f"{count} skipped, each a {kind}.")
