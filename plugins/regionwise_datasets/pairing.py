"""Matching label files to photos."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePath, PureWindowsPath

import attrs

import core
from regionwise_datasets import layout
from regionwise_datasets.findings import Findings
from regionwise_datasets.layout import PARTS, Part, folders, part_of_folder

Key = tuple[str, ...]


@attrs.frozen
class Match:
    """A label file, and what its path says besides the name of its photo."""

    file: Path
    tag: str = ""  # `sky` in masks/sky/a.png or a_sky.png, and `1` in a_mask_1.png
    part: Part | None = None  # if only the label file lies in a part's folder

    @property
    def is_numbered(self) -> bool:
        """Whether it is named like `a_mask_1`. A bare `a_1` may be another photo's mask."""
        after_word = layout.LABEL_INSIDE.split(self.file.stem)[2:]
        return self.tag.isdecimal() and bool(after_word) and self.tag in after_word[-1]


def pair(
    photo_root: Path,
    photos: Sequence[Path],
    label_root: Path,
    labels: Sequence[Path],
    findings: Findings,
) -> dict[Path, Path]:
    """Map each label file to its photo's path under `photo_root`, matching folders and stem."""
    photo_of = {}
    for photo, found in match(photo_root, photos, label_root, labels, findings).items():
        if len(found) > 1:
            report_several(photo_root / photo, found, findings)
        else:
            photo_of[found[0].file] = photo
    return photo_of


def match(
    photo_root: Path,
    photos: Sequence[Path],
    label_root: Path,
    labels: Sequence[Path],
    findings: Findings,
    *,
    tags: bool = False,
) -> dict[Path, list[Match]]:
    """Return each photo's label files. With `tags`, their paths may have words of their own."""
    index = PhotoIndex(photos)
    found = {label: (index.exact(label), Match(label)) for label in labels}
    if tags:
        exact = {photo for candidates, _ in found.values() for photo in candidates}
        tagged = {label: index.tagged(label) for label in labels if not found[label][0]}
        # Where exact names are the rule, a near miss is the mask of a photo that is missing.
        if len(exact) >= sum(bool(candidates) for candidates, _ in tagged.values()):
            tagged = {
                label: (candidates, near)
                for label, (candidates, near) in tagged.items()
                if near.is_numbered or not near.tag or exact.intersection(candidates)
            }
        found |= tagged
    matches: dict[Path, list[Match]] = defaultdict(list)
    for label, (candidates, matched) in found.items():
        if not candidates:
            findings.report("labels without a photo", label_root / label, "matches no photo.")
        elif len(candidates) > 1:
            are_channels = all(layout.CHANNEL.search(photo.stem) for photo in candidates)
            message = f"matches both {candidates[0]} and {candidates[1]}."
            kind = "several channels" if are_channels else "several photos"
            findings.report(kind, label_root / label, message)
        else:
            matches[candidates[0]].append(attrs.evolve(matched, file=label_root / label))
    claimed = {photo for candidates, _ in found.values() for photo in candidates}
    report_unlabelled([photo_root / photo for photo in photos if photo not in claimed], findings)
    return dict(sorted(matches.items()))


class PhotoIndex:
    """Finds the photos that a label file could belong to."""

    def __init__(self, photos: Sequence[Path]) -> None:
        self._photos = photos
        self._by_key: dict[Key, list[Path]] = defaultdict(list)
        for photo in photos:
            for stem in _photo_stems(photo):
                self._by_key[_key(folders(photo), stem)].append(photo)

    def exact(self, label: Path) -> list[Path]:
        """Match folders and stem, apart from the usual words for photos and labels."""
        stem = label.stem
        stems = (stem, layout.LABEL_SUFFIX.sub("", stem), layout.LABEL_PREFIX.sub("", stem))
        keys = (_key(folders(label), stem) for stem in stems)
        found = next(filter(None, map(self._by_key.get, keys)), list[Path]())
        return [photo for photo in found if photo.stem in stems] or found

    def tagged(self, label: Path) -> tuple[list[Path], Match]:
        """Match as much of the path as any photo shares. The words left over are the tag."""
        for words, stem, rest in _readings(label):
            for extra in range(len(words) + 1):
                for at in range(len(words) - extra + 1 if extra else 1):
                    if found := self._by_words.get(_key(words[:at] + words[at + extra :], stem)):
                        spare = words[at : at + extra]
                        part = next(filter(None, map(part_of_folder, spare)), None)
                        tag = [word for word in spare if not part_of_folder(word)]
                        found = [photo for photo in found if photo.stem == stem] or found
                        tag += [word for word in layout.own_words(rest) if word not in tag]
                        return found, Match(label, "_".join(tag), part)
        return [], Match(label)

    @cached_property
    def _by_words(self) -> dict[Key, list[Path]]:
        """Photos by words and stem, also without an ending such as `_pre` that a folder shares."""
        by_folder, by_words = defaultdict(list), defaultdict(list)
        for photo in self._photos:
            by_folder[photo.parent].append(photo)
        for photos in by_folder.values():
            ending = _shared_ending([photo.stem for photo in photos])
            words = _folder_words(photos[0])
            for photo in photos:
                bare = photo.stem.removesuffix(ending)
                for stem in {bare, *_photo_stems(photo)}:
                    by_words[_key(words, stem)].append(photo)
        return by_words


def _shared_ending(stems: list[str]) -> str:
    """Return the longest ending of all the stems that starts with a separator and a letter."""
    endings = (stems[0][start.start() :] for start in re.finditer(r"[_. -][^\W\d_]", stems[0]))
    return next((end for end in endings if all(stem.endswith(end) for stem in stems)), "")


def _photo_stems(photo: Path) -> set[str]:
    ends = layout.PHOTO_AFFIX.finditer(photo.stem)
    without_one = {photo.stem[: end.start()] + photo.stem[end.end() :] for end in ends}
    return {photo.stem, photo.name, layout.PHOTO_AFFIX.sub("", photo.stem), *without_one}


def _folder_words(path: Path) -> list[str]:
    return [word for name in folders(path) for word in layout.own_words(name)]


def _readings(label: Path) -> Iterator[tuple[list[str], str, str]]:
    """Yield a label's path as folder words, a photo's stem and a rest, likeliest first."""
    words = _folder_words(label)
    for stem in dict.fromkeys([label.stem, layout.LABEL_PREFIX.sub("", label.stem)]):
        cuts = [cut.start() for cut in re.finditer(r"[_. -]|$", stem) if cut.start()]
        for cut in reversed(cuts):
            yield words, stem[:cut], stem[cut:]
    if label.parent.name:  # masks/a/sky.png
        yield _folder_words(label.parent), label.parent.name, label.stem


def report_several(photo: Path, matches: Sequence[Match], findings: Findings) -> None:
    files = ", ".join(str(found.file) for found in matches)
    findings.report("several masks", photo, f"has several masks: {files}.")


def report_unlabelled(photos: Iterable[Path], findings: Findings) -> None:
    for photo in photos:
        findings.report("photo without labels", photo, "has no mask or annotation.")


def _plain(name: str) -> str:
    """Normalise case and accents, which macOS stores decomposed and other systems do not."""
    return unicodedata.normalize("NFC", name).casefold()


def _key(names: Iterable[str], stem: str) -> Key:
    return *(PARTS.get(_plain(name), _plain(name)) for name in names), _plain(stem)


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
