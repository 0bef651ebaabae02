"""Matching label files to photos."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath, PureWindowsPath

import core
from regionwise_datasets.findings import Findings
from regionwise_datasets.layout import LABEL_SUFFIX, PARTS, folders, part_of_folder

_PHOTO_WORD = re.compile(r"^(image|img)[_-]|[_-](leftimg8bit|image|img|sat)$", re.I)
_LABEL_PREFIX = re.compile(r"^(mask|label|gt|seg)[_-]", re.I)

Key = tuple[str, ...]


def pair(
    photo_root: Path,
    photos: Sequence[Path],
    label_root: Path,
    labels: Sequence[Path],
    findings: Findings,
) -> dict[Path, Path]:
    """Map each label file to its photo's path under `photo_root`, matching folders and stem."""
    by_key: dict[Key, list[Path]] = defaultdict(list)
    for photo in photos:
        for stem in {photo.stem, photo.name, _PHOTO_WORD.sub("", photo.stem)}:
            by_key[_key(photo, stem)].append(photo)
    claims: dict[Path, list[Path]] = defaultdict(list)
    for label in labels:
        stems = (label.stem, LABEL_SUFFIX.sub("", label.stem), _LABEL_PREFIX.sub("", label.stem))
        found = next((by_key[key] for stem in stems if (key := _key(label, stem)) in by_key), [])
        found = [photo for photo in found if photo.stem in stems] or found
        if not found:
            findings.report("labels without a photo", label_root / label, "matches no photo.")
        elif len(found) > 1:
            findings.report(
                "several photos", label_root / label, f"matches both {found[0]} and {found[1]}."
            )
        for photo in found:
            claims[photo] += [label_root / label] * (len(found) == 1)
    report_unlabelled([photo_root / photo for photo in photos if photo not in claims], findings)
    for photo, files in claims.items():
        if len(files) > 1:
            message = f"has several masks: {', '.join(map(str, files))}."
            findings.report("several masks", photo_root / photo, message)
    return {files[0]: photo for photo, files in sorted(claims.items()) if len(files) == 1}


def report_unlabelled(photos: Iterable[Path], findings: Findings) -> None:
    for photo in photos:
        findings.report("photo without labels", photo, "has no mask or annotation.")


def _plain(name: str) -> str:
    """Normalise case and accents, which macOS stores decomposed and other systems do not."""
    return unicodedata.normalize("NFC", name).casefold()


def _key(path: PurePath, stem: str) -> Key:
    return *(PARTS.get(_plain(name), _plain(name)) for name in folders(path)), _plain(stem)


def _own_folders(path: PurePath) -> list[str]:
    return [_plain(name) for name in folders(path) if name != ".." and not part_of_folder(name)]


class PathIndex:
    """Finds files by the end of a path that was written on another computer."""

    def __init__(self, paths: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._by_stem[_plain(path.stem)].append(path)

    def find(self, written: str, near: Sequence[str] = ()) -> list[Path]:
        """Return the files with the stem of `written` that match it best.

        The most folders in common with `written` and `near` wins; the same suffix breaks a tie.
        """
        name = PureWindowsPath(_plain(written))
        wanted = Counter([*name.parts[:-1], *map(_plain, near)])
        theirs = [] if name.anchor else _own_folders(name)

        def elsewhere(path: Path) -> bool:
            own = _own_folders(path)
            return bool(own and theirs) and own[-1] not in theirs and theirs[-1] not in own

        def likeness(path: Path) -> tuple[int, bool]:
            shared = Counter(map(_plain, path.parts[:-1])) & wanted
            return shared.total(), path.suffix.lower() == name.suffix

        stem = name.stem if name.suffix in core.IMAGE_SUFFIXES else name.name
        candidates = [path for path in self._by_stem.get(stem, []) if not elsewhere(path)]
        best = max(map(likeness, candidates), default=None)
        return [path for path in candidates if likeness(path) == best]
