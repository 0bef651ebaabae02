"""Telling photos from labels, and train from val and test, by folder and file names."""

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
# A folder whose name gives its role (photos or labels), perhaps with a part or another word:
# images, trainannot, site_1_masks, labels_val.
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
    """List the image files under the root, relative to it."""
    files = core.visible_files(root)
    return [file.relative_to(root) for file in files if file.suffix.lower() in core.IMAGE_SUFFIXES]


def in_label_folder(path: PurePath) -> bool:
    """Whether the innermost folder named for photos or labels is named for labels."""
    roles = [found for name in path.parts[:-1] if (found := _ROLE_FOLDER.fullmatch(name))]
    return bool(roles and roles[-1]["labels"])


def photos_and_masks(images: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """Split images by folder name or suffix. Instance masks and visualisations are dropped."""
    images = [path for path in images if not any(map(_NOT_CLASS_MASKS.fullmatch, path.parts[:-1]))]
    masks = {path for path in images if in_label_folder(path)}
    suffixed = {path for path in images if LABEL_SUFFIX.search(path.stem)}
    # The left photo of a stereo pair also ends in _L, so that suffix is the last resort.
    masks = (
        masks or {path for path in suffixed if not path.stem.casefold().endswith("_l")} or suffixed
    )
    return [path for path in images if path not in masks], sorted(masks)


def folders(path: PurePath) -> list[str]:
    """Return a file's folders without role words: `train_images/a` gives `train`, `a`."""
    names: list[str] = []
    for name in path.parts[:-1]:
        role = _ROLE_FOLDER.fullmatch(name)
        if role:
            words = role.group("before", "after")
            names += [word for word in words if word and word.casefold() not in _KINDS]
        else:
            names.append(name)
    return names


def part_of_folder(name: str) -> Part | None:
    return PARTS.get(re.sub(r"[_ -]?(\d{4}|set|data)$", "", name.casefold()))
