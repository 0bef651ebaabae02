"""What folder and file names say: which files are photos, which are labels, and of which part."""

import re
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import Literal

import core

Part = Literal["train", "val", "test"]
PARTS: dict[str, Part] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
PARTS |= {"val": "val", "valid": "val", "validation": "val"}
_PART_WORDS = "|".join(PARTS)
_PHOTO_WORDS = "images?|imgs?|photos?|pics?|pictures?|jpegimages|img_dir|leftimg8bit"
_LABEL_WORDS = (
    "masks?|labels?|annotations?|annot|ann_dir|ground[_ -]?truths?|gt|gtfine|"
    "jsons?|xmls?|segmentationclass|segmentations?"
)
# A word for a role, perhaps with a part or a name: images, trainannot, site_1_masks, labels_val.
_ROLE_FOLDER = re.compile(
    rf"(?:(?P<before>{_PART_WORDS}|.+(?=[_ -]))[_ -]?)?"
    rf"(?:{_PHOTO_WORDS}|(?P<labels>{_LABEL_WORDS}))"
    rf"(?:[_ -](?P<after>{_PART_WORDS}))?",
    re.I,
)
_KINDS = {"rgb", "raw", "original", "class", "semantic", "seg", "label", "color", "colour"}
_NOT_CLASS_MASKS = re.compile(
    r"segmentationobject.*|.*visuali[sz]ation|instances?([_ -]?(masks?|labels?))?", re.I
)
LABEL_SUFFIX = re.compile(
    r"[_. -](l|gt|mask|labels?|seg|segmentation|annot|annotation|gtfine_labelids)$", re.I
)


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
    suffixed = {it for it in images if LABEL_SUFFIX.search(it.stem)}
    # The left photo of a stereo pair also ends in _L, so that suffix is the last resort.
    masks = masks or {it for it in suffixed if not it.stem.casefold().endswith("_l")} or suffixed
    return [it for it in images if it not in masks], sorted(masks)


def folders(path: PurePath) -> list[str]:
    """A file's folders without the words for its role: `train_images/a` gives `train`, `a`."""
    names: list[str] = []
    for name in path.parts[:-1]:
        role = _ROLE_FOLDER.fullmatch(name)
        names += (
            [it for it in role.group("before", "after") if it and it.casefold() not in _KINDS]
            if role
            else [name]
        )
    return names


def part_of_folder(name: str) -> Part | None:
    return PARTS.get(re.sub(r"[_ -]?(\d{4}|set|data)$", "", name.casefold()))
