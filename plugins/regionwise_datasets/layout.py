"""What folder and file names say: which label file is whose, and which part a photo is in."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PureWindowsPath
from typing import Literal

import core
from regionwise_datasets.findings import Findings

Part = Literal["train", "val", "test"]
_PARTS: dict[str, Part] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_PARTS |= {"val": "val", "valid": "val", "validation": "val"}
_PRECEDENCE: tuple[Part, ...] = ("train", "val", "test")
_PART_WORDS = "|".join(_PARTS)
_PHOTO_WORDS = "images?|imgs?|photos?|jpegimages|img_dir|leftimg8bit"
_LABEL_WORDS = (
    "masks?|labels?|annotations?|annot|ann_dir|ground[_ -]?truths?|gt|gtfine|"
    "segmentationclass|segmentations?"
)
# A word for a role, perhaps with a part or a name: images, trainannot, site_1_masks, labels_val.
_ROLE_FOLDER = re.compile(
    rf"(?:(?P<before>{_PART_WORDS}|.+(?=[_ -]))[_ -]?)?"
    rf"(?:{_PHOTO_WORDS}|(?P<labels>{_LABEL_WORDS}))"
    rf"(?:[_ -](?P<after>{_PART_WORDS}))?",
    re.I,
)
_NOT_CLASS_MASKS = re.compile(
    r"segmentationobject.*|.*visuali[sz]ation|instances?([_ -]?(masks?|labels?))?", re.I
)
_LABEL_SUFFIX = re.compile(
    r"[_. -](l|gt|mask|labels?|seg|segmentation|annot|annotation|gtfine_labelids)$", re.I
)
_PHOTO_SUFFIX = re.compile(r"[_-](leftimg8bit|image|img|sat)$", re.I)

Key = tuple[str, ...]


def images_under(root: Path) -> list[Path]:
    """Image files, relative to the root."""
    files = core.visible_files(root)
    return [it.relative_to(root) for it in files if it.suffix.lower() in core.IMAGE_SUFFIXES]


def in_label_folder(path: PurePath) -> bool:
    """Whether the innermost folder that names a role names labels."""
    roles = [found for name in path.parts[:-1] if (found := _ROLE_FOLDER.fullmatch(name))]
    return bool(roles and roles[-1]["labels"])


def photos_and_masks(images: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Tell them apart by folder or by suffix. Instance masks and visualisations are neither."""
    images = [it for it in images if not any(map(_NOT_CLASS_MASKS.fullmatch, it.parts[:-1]))]
    masks = {it for it in images if in_label_folder(it)}
    # With a folder of masks, a photo such as `camera_L.jpg` must stay a photo.
    masks = masks or {it for it in images if _LABEL_SUFFIX.search(it.stem)}
    return [it for it in images if it not in masks], sorted(masks)


def pair(
    photo_root: Path,
    photos: Sequence[Path],
    label_root: Path,
    labels: Sequence[Path],
    findings: Findings,
) -> dict[Path, Path]:
    """Each label file with its photo's path under `photo_root`, by folders and stem."""
    by_key: dict[Key, list[Path]] = defaultdict(list)
    for photo in photos:
        for stem in {photo.stem, photo.name, _PHOTO_SUFFIX.sub("", photo.stem)}:
            by_key[_key(photo, stem)].append(photo)
    claims: dict[Path, list[Path]] = defaultdict(list)
    for label in labels:
        stems = (label.stem, _LABEL_SUFFIX.sub("", label.stem))
        found = next((by_key[key] for stem in stems if (key := _key(label, stem)) in by_key), [])
        found = [it for it in found if it.stem in stems] or found
        if not found:
            findings.notice(
                "labels without a photo",
                label_root / label,
                "matches no photo, so it is left out.",
                "Check its name.",
            )
        elif len(found) > 1:
            findings.error(
                "several photos",
                label_root / label,
                f"matches both {found[0]} and {found[1]}.",
                "Remove one, or set dataset.images.",
            )
        for photo in found:
            claims[photo] += [label_root / label] * (len(found) == 1)
    report_unlabelled([photo_root / it for it in photos if it not in claims], findings)
    for photo, files in claims.items():
        if len(files) > 1:
            message = f"has several masks: {', '.join(map(str, files))}."
            findings.error(
                "several masks",
                photo_root / photo,
                message,
                "Remove all but one, or set dataset.masks.",
            )
    return {files[0]: photo for photo, files in sorted(claims.items()) if len(files) == 1}


def report_unlabelled(photos: Iterable[Path], findings: Findings) -> None:
    for photo in photos:
        findings.notice(
            "photo without labels",
            photo,
            "has no mask or annotation, so it is left out.",
            "Label it, or check its name.",
        )


def _key(path: PurePath, stem: str) -> Key:
    folders = [_PARTS.get(it.casefold(), it.casefold()) for it in _folders(path)]
    return (*folders, stem.casefold())


def _folders(path: PurePath) -> list[str]:
    """A file's folders without the words for its role: `train_images/a` gives `train`, `a`."""
    names = []
    for name in path.parts[:-1]:
        role = _ROLE_FOLDER.fullmatch(name)
        names += [it for it in ((role["before"], role["after"]) if role else (name,)) if it]
    return names


def part_named(name: str) -> Part | None:
    """The part that a name such as `valid`, `train2017` or `instances_val2017` stands for."""
    parts = {_PARTS[word] for word in re.findall("[a-z]+", name.casefold()) if word in _PARTS}
    return parts.pop() if len(parts) == 1 else None


def _part_folder(name: str) -> Part | None:
    return _PARTS.get(re.sub(r"[_ -]?(\d{4}|set|data)$", "", name.casefold()))


def short_ids(paths: Sequence[Path]) -> list[str]:
    """The shortest spelling that keeps every photo apart, with sub-folders but no role words."""
    spellings = [
        [
            "/".join([*(it for it in _folders(path) if not _part_folder(it)), path.stem])
            for path in paths
        ],
        ["/".join([*_folders(path), path.stem]) for path in paths],
        [path.as_posix() for path in paths],
    ]
    return next(
        (ids for ids in spellings if len({it.casefold() for it in ids}) == len(ids)), spellings[-1]
    )


def assign_parts(paths: Sequence[Path], root: Path, findings: Findings) -> list[Part | None]:
    """From a folder such as `train/`, or else from a list such as `train.txt`."""
    parts = [next(filter(None, map(_part_folder, _folders(path))), None) for path in paths]
    index = PathIndex(paths)
    listed: dict[Path, set[str]] = defaultdict(set)
    for file in _lists(root) if not all(parts) else []:
        for line in filter(None, map(str.strip, core.read_text(file).splitlines())):
            for path in index.find(line) or index.find(line.split()[0]):
                listed[path].add(_PARTS[file.stem.casefold()])
    for path in (path for path, found in listed.items() if len(found) > 1):
        findings.notice(
            "listed twice",
            root / path,
            "is in the lists of two parts, and is kept for training.",
            "List it once.",
        )
    return [
        part or next((it for it in _PRECEDENCE if it in listed[path]), None)
        for part, path in zip(parts, paths)
    ]


def _lists(root: Path) -> list[Path]:
    for pattern in (
        "ImageSets/Segmentation/*",
        "*/ImageSets/Segmentation/*",
        "*/*/ImageSets/Segmentation/*",
        "*",
        "*/*",
    ):
        files = [it for it in sorted(root.glob(pattern)) if it.suffix.lower() == ".txt"]
        if lists := [it for it in files if it.stem.casefold() in _PARTS]:
            return lists
    return []


class PathIndex:
    """Finds files by the end of a path that was written on another computer."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_stem[path.stem.casefold()].append(path)

    def find(self, written: str) -> list[Path]:
        """The files of that stem that share the most folders with it, and then its extension."""
        name = PureWindowsPath(written.casefold())
        stem = name.stem if name.suffix in core.IMAGE_SUFFIXES else name.name

        def likeness(path: Path) -> tuple[int, bool]:
            folders = Counter(it.casefold() for it in path.parts[:-1])
            return (folders & Counter(name.parts[:-1])).total(), path.suffix.lower() == name.suffix

        candidates = self._by_stem.get(stem, [])
        best = max(map(likeness, candidates), default=None)
        return [path for path in candidates if likeness(path) == best]
