"""Finding photos, and the file that belongs to each in a folder of another model's output."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath

import attrs

from core.data import Levels, Photo
from core.errors import DataError
from core.io.output_folder import MANIFEST
from core.io.photos import IMAGE_SUFFIXES, visible_files
from core.io.saved_arrays import UNCONVERTED, refuse_unconverted
from core.io.text import read_rows

_SUFFIXES = IMAGE_SUFFIXES | {".npy", ".npz", ".csv", ".tsv", ".json"}
_UNREADABLE = {".heic", ".heif", ".dng", ".cr2", ".nef", ".arw"}  # photos: report, never skip
_NEAR = 4  # of a photo's folders, the innermost that may be its data set's
# Folders that say what their files are, and not which photos they belong to.
_KINDS = "image|img|photo|mask|label|annot|gt|score|logit|prob|pred|out|result|seg|region|sam"
_ROLE = re.compile(rf"(?:{_KINDS})(?:s|put|puts|ations?|ictions?|abilities|mentations?)?")
_PART = re.compile(
    rf"(?:{_ROLE.pattern}[_ -]?)?(?P<part>train|val|test)(?:ing|id|idation)?"
    rf"[_ -]?(?:\d*|[a-z]|set|{_ROLE.pattern})"
)


def find_photos(source: Path, bands: Sequence[int] = ()) -> list[Photo]:
    """The photo in a file, or all photos under a folder. An id is a path without its extension.

    `bands` are a model's, which may pick among the pages of a TIFF.
    """
    if not source.exists():
        raise DataError(f"input: {source} does not exist.")
    suffixes = IMAGE_SUFFIXES | _UNREADABLE
    files = [file for file in visible_files(source) if file.suffix.lower() in suffixes]
    root, files = (source.parent, [source]) if source.is_file() else (source, files)
    if not files:
        raise DataError(f"input: {source} holds no image.")
    short = {file: _pages(file, file.relative_to(root).with_suffix(""), bands) for file in files}
    # Photos whose masks would have one name, such as a.jpg and a.png, keep their extensions.
    uses = Counter(photo.id.casefold() for photos in short.values() for photo in photos)
    photos: dict[str, Photo] = {}
    for file, found in short.items():
        clash = any(uses[photo.id.casefold()] > 1 for photo in found)
        for photo in _pages(file, file.relative_to(root), bands) if clash else found:
            names = (f"{photo.id} ({number})" for number in itertools.count(2))
            name = next(name for name in itertools.chain([photo.id], names) if name not in photos)
            photos[name] = attrs.evolve(photo, id=name)
    return list(photos.values())


def _pages(file: Path, name: Path, bands: Sequence[int]) -> list[Photo]:
    photo = Photo(file, name.as_posix(), levels=Levels(tuple(bands)))
    try:
        return photo.pages()
    except DataError:  # it is reported in its turn, so that it stops no other photo
        return [photo]


def attach(photos: Sequence[Photo], sources: Mapping[str, str | Path]) -> list[Photo]:
    """Give each photo its match from each named folder. One table may serve all photos.

    A match is a file, or a folder of masks, whose path ends like the photo's id or its file's
    path, extension and letter case aside. The longest ending wins. A photo may have no match.
    Raises `DataError` for a match that is ambiguous, from another folder, or in need of converting.
    """
    photos = list(photos)
    for name, source in zip(sources, map(Path, sources.values())):
        if not source.exists():
            raise DataError(f"attachments.{name}: {source} does not exist.")
        if source.is_file():
            refuse_unconverted(source)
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


def is_elsewhere(path: str, photo: Photo) -> bool:
    """Return whether the folders in a relative path show that it is for another photo.

    `train/0.npy` is not for `val/images/0.png`, nor `video1/0.npy` for `video2/0.png`.
    """
    ours = _folders(photo)
    for folder in PurePosixPath(path).parts[:-1]:
        name = folder.casefold()
        if name in ours or _ROLE.fullmatch(name):
            continue
        if part := _part([name]):
            if _part(ours[-_NEAR:]) not in (None, part):
                return True
        elif _numberless(name) in map(_numberless, ours[-2:]) or _has_twin(photo, folder):
            return True
    return False


def _folders(photo: Photo) -> list[str]:
    path = photo.source if isinstance(photo.source, Path) else PurePosixPath(photo.id)
    return [name.casefold() for name in path.parts[:-1]]


def _part(folders: Sequence[str]) -> str | None:
    """The part of a data set that the innermost such folder is named for."""
    return next((found["part"] for found in map(_PART.fullmatch, folders[::-1]) if found), None)


def _numberless(name: str) -> str:
    return re.sub(r"\d+", "0", name)


def _has_twin(photo: Photo, folder: str) -> bool:
    """Whether a photo of the same name lies at the same place under that other folder."""
    if not isinstance(file := photo.source, Path):
        return False
    places = list(file.parents)[:_NEAR]
    return any((up.parent / folder / file.relative_to(up)).exists() for up in places)


def _matches(photos: Sequence[Photo], source: Path) -> dict[int, Path]:
    """The match of each photo that has one, by the photo's index."""
    if not source.is_dir():
        return dict.fromkeys(range(len(photos)), source)
    listed = visible_files(source)
    by_ending = _by_ending(listed, source)
    claims: dict[Path, list[tuple[int, int]]] = defaultdict(list)
    refused = {}
    for index, photo in enumerate(photos):
        endings = _endings(photo.id)
        if isinstance(photo.source, Path):
            endings += _endings(photo.source.with_suffix("").as_posix())
        ending = max(filter(by_ending.__contains__, endings), key=len, default=())
        if not ending:
            continue
        if path := _nearest(by_ending[ending], photo, source):
            claims[path].append((len(ending), index))
        else:
            refused[min(by_ending[ending])] = photo

    for path in sorted(refused.keys() - claims.keys()):
        raise DataError(
            f"{path} has the name of {refused[path].name}, but is from another folder. "
            f"If it does belong to that photo, give {path.parent} itself."
        )
    for path in claims or listed:
        refuse_unconverted(path)
    matches = {}
    for path, claimants in claims.items():
        (length, index), *others = sorted(claimants, reverse=True)
        if others and others[0][0] == length:
            if (
                photos[index].page is not None
                and photos[index].source == photos[others[0][1]].source
            ):
                raise DataError(
                    f"{path} is one file for all pages of {photos[index].source}. Give a file for "
                    f"each page, named like {PurePosixPath(photos[index].id).name}."
                )
            raise DataError(
                f"{path} matches both {photos[index].name} and {photos[others[0][1]].name}. "
                "Give its folder the same sub-folders as the photos."
            )
        matches[index] = path
    return matches


def _by_ending(listed: list[Path], source: Path) -> dict[tuple[str, ...], set[Path]]:
    by_ending: dict[tuple[str, ...], set[Path]] = defaultdict(set)
    suffixes = _SUFFIXES | UNCONVERTED.keys()
    files = [file for file in listed if file.suffix.lower() in suffixes]
    if (source.parent / MANIFEST).exists():  # a run writes a GeoTIFF's mask in both formats
        twins = {file.with_suffix(".tif") for file in files if file.suffix == ".png"}
        files = [file for file in files if file not in twins]
    for path in [*files, *{file.parent for file in files} - {source}]:
        stem = path.relative_to(source)
        while stem.suffix.lower() in suffixes:  # "a.jpg.npy" belongs to "a.jpg"
            stem = stem.with_suffix("")
        for ending in _endings(stem.as_posix()):
            by_ending[ending].add(path)
    return by_ending


def _nearest(paths: set[Path], photo: Photo, source: Path) -> Path | None:
    """Of the paths with a photo's name, the one whose folders are most like the photo's."""
    ours = _folders(photo)
    part = _part(ours[-_NEAR:])

    def distance(path: Path) -> tuple[bool, int, int]:
        folders = [name.casefold() for name in path.relative_to(source).parts[:-1]]
        shared = sum(name in ours or bool(part and _part([name]) == part) for name in folders)
        return path.suffix.lower() in UNCONVERTED, len(folders) - shared, -shared

    fitting = (
        path
        for path in sorted(paths, key=lambda path: (distance(path), path))
        if not is_elsewhere(path.relative_to(source).as_posix(), photo)
    )
    first, second = next(fitting, None), next(fitting, None)
    if first and second and distance(first) == distance(second):
        raise DataError(f"Both {first} and {second} match {photo.name}. Remove one.")
    if first and part and _part([source.name.casefold()]) not in (None, part):
        for name in ours[-_NEAR:]:  # scores/train was given, where scores/val has the same file
            if (
                _part([name])
                and (twin := source.parent / name / first.relative_to(source)).exists()
            ):
                raise DataError(
                    f"{first} is from another folder than {photo.name}, whose own is {twin}. "
                    f"Give {source.parent}."
                )
    return first


def _endings(path: str) -> list[tuple[str, ...]]:
    parts = PurePosixPath(path.casefold()).parts
    return [parts[start:] for start in range(len(parts))]
