"""The names that tell photos from labels, and train from val and test.

A new layout is a word or a row in one of the tables here.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from pathlib import Path, PurePath
from typing import Literal

import core

Part = Literal["train", "val", "test"]
PARTS: dict[str, Part] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
PARTS |= {"val": "val", "valid": "val", "validation": "val"}

# Words in the names of folders.
_PART_WORDS = "|".join(PARTS)
_PHOTO_WORDS = "images?|imgs?|photos?|pics?|pictures?|jpegimages|img_dir|leftimg8bit"
_LABEL_WORDS = (
    "masks?|labels?|annotations?|annot|ann_dir|ground[_ -]?truths?|gt|gtfine|gtcoarse|"
    "jsons?|xmls?|segmentationclass|segmentations?"
)
_OTHER_LABEL_WORDS = "manual|truths?|targets?|segs?|anns?|gts"  # which photos' folders have too
_FORMAT_WORDS = "png|jpe?g|tiff?|bmp|gif|np[yz]|mat|rgb|dir|folder|trainvaltest"
_KINDS = {"rgb", "raw", "original", "class", "semantic", "seg", "label", "color", "colour"}
_NNUNET_PARTS = {"tr": "train", "ts": "test", "val": "val"}  # imagesTr, labelsTs

# Words in the names of files.
_PHOTO_ENDINGS = "leftimg8bit|image|img|sat|rgb|irrg|photo|raw|orig|original|training|test"
_LABEL_ENDINGS = (
    r"gt|masks?|labels?|seg|segmentation|annot|annotation|ground_?truth|manual1?|"
    "gt(?:fine|coarse)_(?:label(?:train)?ids|color)"
)
CHANNEL = re.compile(r"_000\d$")  # nnU-Net's
PHOTO_AFFIX = re.compile(rf"^(image|img)[_-]|(^|[_-])({_PHOTO_ENDINGS})$|{CHANNEL.pattern}", re.I)
LABEL_SUFFIX = re.compile(rf"(^|[_. -])({_LABEL_ENDINGS})$|[_. -]l$", re.I)
LABEL_PREFIX = re.compile(r"^(mask|label|gt|seg)[_-]", re.I)
LABEL_INSIDE = re.compile(rf"[_. -]({_LABEL_ENDINGS})(?![a-z])", re.I)  # a_mask_1, a_mask_sky

# What is neither a photo nor a class mask.
_SKIPPED_FOLDERS = re.compile(
    r"segmentationobject.*|.*visuali[sz]ation|(annotations_)?instances?([_ -]?(masks?|labels?))?",
    re.I,
)
_SKIPPED_FILES = re.compile(r".*_(instance(train)?ids|panoptic)|ade_\w+_parts_\d", re.I)

# A folder whose name gives its role (photos or labels), perhaps with a part or another word:
# images, trainannot, site_1_masks, labels_val, masks_png, imagesTr.
_ROLE_FOLDER = re.compile(
    rf"(?:(?P<before>{_PART_WORDS}|.+(?=[_ -]))[_ -]?)?"
    rf"(?:{_PHOTO_WORDS}|(?P<labels>{_LABEL_WORDS}))"
    rf"(?:(?<=s)(?P<nnunet>{'|'.join(_NNUNET_PARTS)})|[_ -](?P<after>{_PART_WORDS}))?"
    rf"(?:[_ -](?:{_FORMAT_WORDS}))?",
    re.I,
)
# A role's word anywhere in a name: 1st_manual, masks_sky, images_v2.
_PHOTO_HINT = re.compile(rf"(?<![^_ -])({_PHOTO_WORDS})(?![a-z])", re.I)
_LABEL_HINT = re.compile(rf"(?<![^_ -])({_LABEL_WORDS}|{_OTHER_LABEL_WORDS})(?![a-z])", re.I)


def images_under(root: Path, more: Iterable[str] = ()) -> list[Path]:
    """List the image files under the root, and those with `more` suffixes, relative to it."""
    suffixes = core.IMAGE_SUFFIXES.union(more)
    files = core.visible_files(root)
    return [file.relative_to(root) for file in files if file.suffix.lower() in suffixes]


@lru_cache(maxsize=4096)
def _role(folder: str) -> re.Match[str] | None:
    return _ROLE_FOLDER.fullmatch(folder)


def in_label_folder(path: PurePath) -> bool:
    """Whether the innermost folder named for photos or labels is named for labels."""
    roles = [found for name in path.parts[:-1] if (found := _role(name))]
    return bool(roles and roles[-1]["labels"])


def in_photo_folder(path: PurePath) -> bool:
    return any(map(_PHOTO_HINT.search, path.parts[:-1])) and not in_label_folder(path)


def _by_folder(files: list[Path]) -> set[Path]:
    """Files in label folders. A mere hint in a name counts where photos have their own folder."""
    masks = set(filter(in_label_folder, files))
    if photos := set(filter(in_photo_folder, files)):
        beside = {folder.parent for photo in photos for folder in photo.parents}
        masks |= {
            file
            for file in files
            if file not in photos
            and any(up.parent in beside and _LABEL_HINT.search(up.name) for up in file.parents)
        }
    return masks


def _by_suffix(files: list[Path]) -> set[Path]:
    """Files such as `a_mask`, and such as `a_mask_1` beside `a`."""
    masks = {file for file in _by_any_suffix(files) if not file.stem.casefold().endswith("_l")}
    stems = _photo_stems(files)
    return masks | {
        file
        for file in files
        for word in LABEL_INSIDE.finditer(file.stem)
        if (file.parent, file.stem[: word.start()]) in stems
    }


def _by_any_suffix(files: list[Path]) -> set[Path]:
    return {file for file in files if LABEL_SUFFIX.search(file.stem)}


def _by_prefix(files: list[Path]) -> set[Path]:
    """Files such as `mask_1` beside `image_1` or `1`."""
    stems = _photo_stems(files)
    bare = {file: LABEL_PREFIX.sub("", file.stem) for file in files}
    return {
        file for file in files if bare[file] != file.stem and (file.parent, bare[file]) in stems
    }


def _photo_stems(files: list[Path]) -> set[tuple[Path, str]]:
    return {
        (file.parent, stem)
        for file in files
        for stem in (file.stem, PHOTO_AFFIX.sub("", file.stem))
    }


def _by_format(files: list[Path]) -> set[Path]:
    return {file for file in files if file.suffix.lower() in core.ARRAY_SUFFIXES}


# The first rule that finds masks for the photos decides. The left photo of a stereo pair also ends
# in _L, so that suffix comes late.
_MASK_RULES: list[Callable[[list[Path]], set[Path]]] = [
    _by_folder,
    _by_suffix,
    _by_any_suffix,
    _by_prefix,
    _by_format,
]


def is_skipped(path: PurePath) -> bool:
    """Whether this is an instance mask or a visualisation."""
    in_skipped = any(map(_SKIPPED_FOLDERS.fullmatch, path.parts[:-1]))
    return in_skipped or bool(_SKIPPED_FILES.fullmatch(path.stem))


def photos_and_masks(files: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Split files by folder name or suffix. Instance masks and visualisations are dropped."""
    files = [path for path in files if not is_skipped(path)]
    masks = next(filter(None, (rule(files) for rule in _MASK_RULES)), set[Path]())
    others = masks | _by_format(files)
    return [path for path in files if path not in others], sorted(masks)


def folders(path: PurePath) -> list[str]:
    """Return a file's folders without role words: `train_images/a` gives `train`, `a`."""
    names: list[str] = []
    for name in path.parts[:-1]:
        if role := _role(name):
            words = *role.group("before", "after"), _NNUNET_PARTS.get(str(role["nnunet"]).lower())
            names += [word for word in words if word and word.casefold() not in _KINDS]
        else:
            names.append(name)
    return names


def own_words(name: str) -> list[str]:
    """Return a name's words without those for a role or a format: `masks_sky_png` gives `sky`."""
    words = re.findall(r"[^\W_]+", _LABEL_HINT.sub("", _PHOTO_HINT.sub("", name)))
    return [word for word in words if not re.fullmatch(_FORMAT_WORDS, word, re.I)]


def part_of_folder(name: str) -> Part | None:
    return PARTS.get(re.sub(r"[_ -]?(\d{4}|set|data)$", "", name.casefold()))


def part_of_path(path: PurePath) -> Part | None:
    return next(filter(None, map(part_of_folder, folders(path))), None)
