"""Finding photos, and the file that belongs to each in a folder of another model's output."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import attrs

from core.data import Photo
from core.errors import DataError
from core.io.photos import IMAGE_SUFFIXES, visible_files
from core.io.text import read_rows

_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".npz", ".csv", ".tsv", ".json"}
_UNREADABLE = {".heic", ".heif", ".dng", ".cr2", ".nef", ".arw"}  # photos: report, never skip


def find_photos(source: Path) -> list[Photo]:
    """The photo in a file, or all photos under a folder. An id is a path without its extension."""
    if not source.exists():
        raise DataError(f"input: {source} does not exist.")
    suffixes = IMAGE_SUFFIXES | _UNREADABLE
    files = [file for file in visible_files(source) if file.suffix.lower() in suffixes]
    root, files = (source.parent, [source]) if source.is_file() else (source, files)
    if not files:
        raise DataError(f"input: {source} holds no image.")
    short = {file: _pages(file, file.relative_to(root).with_suffix("")) for file in files}
    # Photos whose masks would have one name, such as a.jpg and a.png, keep their extensions.
    uses = Counter(photo.id.casefold() for photos in short.values() for photo in photos)
    photos: dict[str, Photo] = {}
    for file, found in short.items():
        clash = any(uses[photo.id.casefold()] > 1 for photo in found)
        for photo in _pages(file, file.relative_to(root)) if clash else found:
            names = (f"{photo.id} ({number})" for number in itertools.count(2))
            name = next(name for name in itertools.chain([photo.id], names) if name not in photos)
            photos[name] = attrs.evolve(photo, id=name)
    return list(photos.values())


def _pages(file: Path, name: Path) -> list[Photo]:
    photo = Photo(file, name.as_posix())
    try:
        return photo.pages()
    except DataError:  # it is reported in its turn, so that it stops no other photo
        return [photo]


def attach(photos: Sequence[Photo], sources: Mapping[str, str | Path]) -> list[Photo]:
    """Give each photo its match from each named folder. One table may serve all photos.

    A match is a file, or a folder of masks, whose path ends like the photo's id or its file's
    path, extension and letter case aside. The longest ending wins. A photo may have no match.
    """
    photos = list(photos)
    for name, source in zip(sources, map(Path, sources.values())):
        if not source.exists():
            raise DataError(f"attachments.{name}: {source} does not exist.")
        if source.is_file() and len(photos) > 1 and not _names_images(source):
            raise DataError(
                f"attachments.{name}: {source} is one file for {len(photos)} photos. "
                "Give a folder, or a table with a column `image`."
            )
        for index, match in _matches(photos, source).items():
            attachments = photos[index].attachments | {name: match}
            photos[index] = attrs.evolve(photos[index], attachments=attachments)
    return photos


def _names_images(file: Path) -> bool:
    header = read_rows(file)[:1] if file.suffix.lower() in (".csv", ".tsv") else []
    return any(re.match("image|img|file|photo", cell, re.I) for row in header for cell in row)


def _matches(photos: Sequence[Photo], source: Path) -> dict[int, Path]:
    """The match of each photo that has one, by the photo's index."""
    if not source.is_dir():
        return dict.fromkeys(range(len(photos)), source)
    by_ending: dict[tuple[str, ...], set[Path]] = defaultdict(set)
    files = [file for file in visible_files(source) if file.suffix.lower() in _SUFFIXES]
    for path in [*files, *{file.parent for file in files} - {source}]:
        stem = path.relative_to(source)
        while stem.suffix.lower() in _SUFFIXES:  # "a.jpg.npy" belongs to "a.jpg"
            stem = stem.with_suffix("")
        for ending in _endings(stem.as_posix()):
            by_ending[ending].add(path)

    claims: dict[Path, list[tuple[int, int]]] = defaultdict(list)
    for index, photo in enumerate(photos):
        endings = _endings(photo.id)
        if isinstance(photo.source, Path):
            endings += _endings(photo.source.with_suffix("").as_posix())
        ending = max(filter(by_ending.__contains__, endings), key=len, default=())
        if not ending:
            continue
        paths = sorted(by_ending[ending], key=lambda path: (len(path.parts), path))
        if len(paths) > 1 and len(paths[0].parts) == len(paths[1].parts):
            raise DataError(f"Both {paths[0]} and {paths[1]} match {photo.name}. Remove one.")
        claims[paths[0]].append((len(ending), index))

    matches = {}
    for path, claimants in claims.items():
        (length, index), *others = sorted(claimants, reverse=True)
        if others and others[0][0] == length:
            raise DataError(
                f"{path} matches both {photos[index].name} and {photos[others[0][1]].name}. "
                "Give its folder the same sub-folders as the photos."
            )
        matches[index] = path
    return matches


def _endings(path: str) -> list[tuple[str, ...]]:
    parts = PurePosixPath(path.casefold()).parts
    return [parts[start:] for start in range(len(parts))]
