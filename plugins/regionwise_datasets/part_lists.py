"""Lists of the photos in each part, such as `train.txt`, and the names that parts go by."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Literal, get_args

import attrs

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.layout import (
    PARTS,
    Part,
    folders,
    images_under,
    in_label_folder,
    part_of_folder,
)
from regionwise_datasets.pairing import PathIndex

Choice = Literal["train", "val", "test", "skip"]

_FOLDERS = [*(f"{'*/' * depth}ImageSets/Segmentation/" for depth in range(3)), "", "*/"]
_TEXTS = (".txt", ".lst", ".list")
_SPLIT_FILES = re.compile(r"(.*[_-])?splits?\.(csv|json)", re.I)  # all parts in one file
_WORDS: dict[str, Part] = PARTS | {"trainval": "train", "dev": "val", "tests": "test"}
_WORDS |= dict.fromkeys(["holdout", "heldout", "unseen", "eval", "evaluation"], "test")
_FILLERS = re.compile(r"\w|\d+|(auto)?split|set|data|list|ids?|files?|(file)?names|images?|imgs?")


def guess_part(name: str, taken: Collection[str | None] = ()) -> tuple[Part | None, bool]:
    """Return the part that a name such as `testA` suggests, and whether that is all it says."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    spaced = re.sub(r"(hold|held|train)[\W_]+(out|val)\b", r"\1\2", spaced)
    spaced = re.sub(r"\b(train|val|test)(list|set|data|[abc])\b", r"\1 \2", spaced)
    words = re.findall(r"[^\W\d_]+|\d+", spaced)
    parts = {_WORDS[word] for word in words if word in _WORDS}
    is_sure = all(word in _WORDS or _FILLERS.fullmatch(word) for word in words)
    if len(parts) != 1 or (parts == {"train"} and not is_sure and words[0] not in _WORDS):
        return None, False
    if "test" in taken and any(word.startswith("eval") for word in words):
        return None, False  # beside a test part, it is as likely for tuning
    return parts.pop(), is_sure


@attrs.frozen
class _List:
    file: Path
    part: Choice
    lines: list[list[str]]  # the cells in each that could name a photo
    is_sure: bool  # that it lists photos, so that it is a fault if no line matches


def listed_parts(
    by_folder: Mapping[Path, Part | None],
    given: Mapping[Path, Part | None],
    root: Path,
    chosen: Mapping[str, Choice],
    findings: Findings,
) -> tuple[dict[Path, Choice], list[Path]]:
    """Return the parts that lists give to photos, and the lists' files. Reports faulty lists.

    A list may take photos out of a `train` folder, unless its own part has a folder too.
    """
    lists = _find(root, chosen)
    files = list(dict.fromkeys(found.file for found in lists))
    if not lists:
        return {}, files
    images = images_under(root)
    with_folder = {part_of_folder(name) for image in images for name in folders(image)}
    index, everything = PathIndex(by_folder), PathIndex(images)
    listed: dict[Path, dict[Choice, Path]] = defaultdict(dict)
    gaps = []
    for found in lists:
        takes = {None} if found.part in with_folder - {"train"} else {None, "train"}
        missing = []
        for cells in found.lines:
            paths = next(filter(None, map(index.find, cells)), list[Path]())
            if not paths and not any(map(everything.find, cells)):
                missing.append(cells[0])
            for path in paths:
                if by_folder[path] in takes:
                    listed[path][found.part] = found.file
        if missing and found.part != "skip" and (found.is_sure or len(missing) < len(found.lines)):
            gaps.append((found, missing, takes))
    for found, missing, takes in gaps:
        exposed = [path for path, part in by_folder.items() if part in takes and not given[path]]
        if exposed and (found.part != "train" or None in by_folder.values()):
            _report_gap(found, missing, any(path not in listed for path in exposed), findings)
    for path, sources in listed.items():
        if len(sources) > 1 and not given[path]:
            _report_twice(root / path, list(sources.values()), findings)
    used = {file for sources in listed.values() for file in sources.values()}
    used |= {found.file for found in lists if found.is_sure and None in by_folder.values()}
    used |= {file for file in files if _choice(file, chosen)}
    parts = {path: min(sources, key=get_args(Choice).index) for path, sources in listed.items()}
    return parts, [file for file in files if file in used]


def _report_gap(found: _List, missing: list[str], has_unlisted: bool, findings: Findings) -> None:
    message = (
        f"{len(missing)} of its {len(found.lines)} lines match no photo, such as '{missing[0]}'."
    )
    # The photos that these lines mean may be the unlisted ones, which would join training.
    if len(missing) == len(found.lines) or (has_unlisted and found.part != "train"):
        remedy = f"Correct the names, or set 'dataset.parts={{{found.file.name}:skip}}'."
        findings.error("unmatched list", found.file, message, remedy)
    elif not has_unlisted:
        findings.report("listed but missing", found.file, message)


def _report_twice(photo: Path, files: list[Path], findings: Findings) -> None:
    if all(file.stem.casefold() in PARTS for file in files):
        findings.report("listed twice", photo, "is in the lists of two parts.")
    else:  # the lists of several folds, perhaps
        message = f"is in both {files[0].name} and {files[1].name}."
        remedy = "Name the lists to read, as in 'dataset.parts={a.txt:train,b.txt:test}'."
        findings.error("lists of several splits", photo, message, remedy)


def _choice(file: Path, chosen: Mapping[str, Choice]) -> Choice | None:
    return chosen.get(file.name.casefold())


def _find(root: Path, chosen: Mapping[str, Choice]) -> list[_List]:
    """Return the lists that dataset.parts names, or else those in the likeliest folder."""
    places = [sorted(filter(_is_visible, root.glob(f"{folder}*.*"))) for folder in _FOLDERS]
    named = {
        file: choice for files in places for file in files if (choice := _choice(file, chosen))
    }
    own = [_read(file, choice, True) for file, choice in named.items()]
    if {"train"} < set(named.values()) - {"skip"}:
        return own
    found = [_in_folder([file for file in files if file not in named]) for files in places]
    found.sort(key=lambda lists: not any(listing.is_sure for listing in lists))
    return own + next(filter(None, found), [])


def _is_visible(file: Path) -> bool:
    suffixes = (*_TEXTS, ".csv", ".json")
    return file.suffix.lower() in suffixes and file.name[0] != "." and file.is_file()


def _in_folder(files: list[Path]) -> list[_List]:
    texts = [file for file in files if file.suffix.lower() in _TEXTS]
    usual = {file: part for file in texts if (part := PARTS.get(file.stem.casefold()))}
    lists = [_read(file, part, True) for file, part in usual.items()]
    taken = set(usual.values())
    sheets = [file for file in files if file.suffix.lower() == ".csv"]
    for file in texts + sheets:
        part, is_sure = guess_part(file.stem, taken)
        if not part or file in usual or (part in taken and part != "test"):
            continue
        if "trainval" in file.stem.casefold() and "val" in taken:
            continue
        # Other files have such names too: train_log.txt, or the labels of test_01.jpg.
        if is_sure and file in texts and not re.search(r"\d", file.stem):
            lists.append(_read(file, part, True))
        elif not _is_label_file(file):
            with contextlib.suppress(core.DataError):
                lists.append(_read(file, part, False))
    if all(found.part == "train" for found in lists):  # a lone train.csv holds labels
        lists = [found for found in lists if found.file not in sheets]
    splits = [file for file in files if _SPLIT_FILES.fullmatch(file.name)]
    return lists or [found for file in splits for found in _read_splits(file)]


def _is_label_file(file: Path) -> bool:
    beside_photo = any(file.with_suffix(suffix).exists() for suffix in core.IMAGE_SUFFIXES)
    return beside_photo or in_label_folder(Path(file.parent.name, file.name))


def _read(file: Path, part: Choice, is_sure: bool) -> _List:
    if file.suffix.lower() == ".csv":
        rows = core.read_rows(file)
        return _List(file, part, _photo_cells(rows), is_sure)
    lines = [line.strip() for line in core.read_text(file).splitlines()]
    lines = [line for line in lines if line and not line.startswith("# ")]
    cells = [[line, line.split()[0], re.split("[,;\t]", line)[0].strip('"')] for line in lines]
    return _List(file, part, cells, is_sure)


def _photo_cells(rows: list[list[str]]) -> list[list[str]]:
    """Return the cells of each row that could name a photo, without a header."""
    if rows and re.search(r"^$|(^|_|image)(id|name|path|file(name)?|image)s?$", rows[0][0], re.I):
        rows = rows[1:]
    return [_name_cells(row) for row in rows]


def _name_cells(row: list[str]) -> list[str]:
    is_numbered = len(row) > 1 and row[0].isdecimal() and not row[1].isdecimal()
    return [row[1], row[0]] if is_numbered else row[:1]


def _read_splits(file: Path) -> list[_List]:
    """Read `{"train": [...], "test": [...]}`, or a table with a column of parts."""
    lines: dict[Part, list[list[str]]] = defaultdict(list)
    if file.suffix.lower() == ".json":
        content = core.read_json(file)
        for key, names in content.items() if isinstance(content, dict) else ():
            if (part := guess_part(key)[0]) and isinstance(names, list):
                lines[part] += [[str(name)] for name in names]
    else:
        for row in core.read_rows(file):
            if part := next((_WORDS[cell.lower()] for cell in row if cell.lower() in _WORDS), None):
                names = [cell for cell in row if cell.lower() not in _WORDS]
                lines[part].append(_name_cells(names or [""]))
    return [_List(file, part, found, True) for part, found in lines.items()]
