"""Each photo's part (train, val or test) and its id in the output."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.layout import PARTS, Part, folders, part_of_folder
from regionwise_datasets.pairing import PathIndex

_LIST_FOLDERS = [*(f"{'*/' * depth}ImageSets/Segmentation/" for depth in range(3)), "", "*/"]


def part_of_file(stem: str) -> Part | None:
    """Return the part that a name such as `train` or `instances_val2017` ends in."""
    return PARTS.get(["", *re.findall("[a-z]+", stem.casefold())][-1])


def short_ids(paths: Sequence[Path]) -> list[str]:
    """Return unique ids, leaving out folders such as `images` and `train` where possible."""
    with_parts = [[*folders(path), path.stem] for path in paths]
    without = [
        [name for name in names[:-1] if not part_of_folder(name)] + names[-1:]
        for names in with_parts
    ]
    for spelling in (without, with_parts):
        ids = ["/".join(names) for names in spelling]
        if len({name.casefold() for name in ids}) == len(ids):
            return ids
    return [path.as_posix() for path in paths]


def assign_parts(paths: Sequence[Path], root: Path, findings: Findings) -> list[Part | None]:
    """Find each photo's part from a folder such as `train/`, or else a list like `train.txt`."""
    parts = [next(filter(None, map(part_of_folder, folders(path))), None) for path in paths]
    index = PathIndex(paths)
    listed: dict[Path, set[str]] = defaultdict(set)
    for file in _lists(root) if not all(parts) else []:
        for line in filter(None, map(str.strip, core.read_text(file).splitlines())):
            for path in index.find(line) or index.find(line.split()[0]):
                listed[path].add(PARTS[file.stem.casefold()])
    for path in (path for path, found in listed.items() if len(found) > 1):
        findings.report("listed twice", root / path, "is in the lists of two parts.")
    return [
        part or next((name for name in get_args(Part) if name in listed[path]), None)
        for part, path in zip(parts, paths)
    ]


def _lists(root: Path) -> list[Path]:
    for folder in _LIST_FOLDERS:
        texts = [file for file in sorted(root.glob(f"{folder}*")) if file.suffix.lower() == ".txt"]
        if lists := [file for file in texts if file.stem.casefold() in PARTS]:
            return lists
    return []
