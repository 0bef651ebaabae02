"""Each photo's part (train, val or test) and its id in the output."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.layout import PARTS, Part, folders, part_of_folder, part_of_path
from regionwise_datasets.part_lists import Choice, guess_part, listed_parts

_REST = "rest"
_RUNS = 8  # of pages that a part's stacks are cut into, so that even one stack can be split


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


def run_lengths(pages: Sequence[Path], parts: Mapping[Path, Part | None]) -> dict[Path, int]:
    """Return how many neighbouring pages of each stack are a group. `pages` repeats each stack."""
    counts = Counter(pages)
    stacks = Counter(parts[path] for path in counts)
    return {
        path: max(2, -(-count * min(stacks[parts[path]], _RUNS) // _RUNS))
        for path, count in counts.items()
    }


def assign_parts(
    given: Mapping[Path, Part | None], root: Path, chosen: Mapping[str, Choice], findings: Findings
) -> dict[Path, Part | None]:
    """Return each photo's part, leaving out the photos that `chosen` (dataset.parts) skips.

    It comes from `chosen`, a folder such as `train/`, a list such as `train.txt`, the part that the
    reader has `given`, or a folder such as `testA/`. Once a training part exists, all need one.
    """
    chosen = {name.casefold(): choice for name, choice in chosen.items()}
    names = {
        path: [name.casefold() for name in (*path.parts[:-1], *folders(path))] for path in given
    }
    picked = {path: next(filter(None, map(chosen.get, names[path][::-1])), None) for path in given}
    by_folder = {path: part_of_path(path) for path in given}
    listed, lists = listed_parts(by_folder, given, root, chosen, findings)
    known = {_REST, *(file.name.casefold() for file in lists)}
    if given and (unknown := chosen.keys() - known.union(*names.values())):
        raise core.ConfigError(f"dataset.parts: no folder or list is called '{min(unknown)}'.")
    # A format's own lists may hold out some of the photos in a folder called train.
    by_folder |= {path: part for path, part in given.items() if part and by_folder[path] == "train"}
    parts: dict[Path, Choice | None] = {
        path: picked[path] or listed.get(path) or by_folder[path] or given[path] for path in given
    }
    parts |= _guessed(parts, findings)
    if "train" in parts.values() and _REST not in chosen:
        _report_rest([path for path, part in parts.items() if not part], root, lists, findings)
    final = {path: part or chosen.get(_REST) for path, part in parts.items()}
    kept = {path: part for path, part in final.items() if part != "skip"}
    if len(kept) < len(final):
        findings.notes.append(f"dataset.parts leaves out {len(final) - len(kept)} photos.")
    return kept


def _guessed(parts: Mapping[Path, Choice | None], findings: Findings) -> dict[Path, Part]:
    """Read folders such as `testA` as parts. `test_tubes` counts only beside `train`."""
    unplaced = {path: folders(path) for path, part in parts.items() if not part}
    taken = set(parts.values())
    guesses = {name: guess_part(name, taken) for names in unplaced.values() for name in names}
    has_training = "train" in taken or any(part == "train" for part, _ in guesses.values())
    read = {name: part for name, (part, sure) in guesses.items() if part and (sure or has_training)}
    if not (taken - {None}) and set(read.values()) <= {"train"}:
        return {}
    used = {path: name for path, names in unplaced.items() for name in names[::-1] if name in read}
    for name in sorted(set(used.values())):
        findings.notes.append(f"The folder {name} is read as the part {read[name]}.")
    return {path: read[name] for path, name in used.items()}


def _report_rest(paths: list[Path], root: Path, lists: list[Path], findings: Findings) -> None:
    by_name = defaultdict(list)
    for path in paths:
        by_name[_REST if lists else next(iter(folders(path)), _REST)].append(path)
    for name, found in by_name.items():
        where = f"none of {', '.join(file.name for file in lists)}" if lists else "no known part"
        count = f"{len(found)} photos are" if len(found) > 1 else "1 photo is"
        findings.error(
            "unknown part",
            root,
            f"{count} in {where}, such as {found[0]}.",
            f"Set 'dataset.parts={{{name}:test}}', or train, val or skip.",
        )
