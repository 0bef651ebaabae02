"""The parts that a YOLO set's YAML gives, by paths that are often from another computer."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any, get_args

import core
from regionwise_datasets import layout, pairing
from regionwise_datasets.findings import Findings

_WEAKEST_FIRST: tuple[layout.Part, ...] = "val", "test", "train"  # for a photo in several


def read_parts(
    file: Path, config: dict[str, Any], root: Path, photos: list[Path], findings: Findings
) -> dict[Path, layout.Part | None]:
    """Return the part of each photo that the YAML names: None, if its entries divide nothing."""
    under = defaultdict(list)
    for photo in photos:
        for folder in photo.parents:
            under[folder].append(photo)
    index, missing = pairing.PathIndex(photos), []
    members: dict[layout.Part, set[Path]] = defaultdict(set)
    for part in get_args(layout.Part):
        written = config.get(part) or (part == "val" and config.get("valid")) or []
        for entry in map(str, written if isinstance(written, list) else [written]):
            if entry in ("null", "~", "None"):
                continue
            is_list = entry.lower().endswith(".txt")
            places = _list_files(root) if is_list else list(under)
            found = _best_matches(entry, str(config.get("path", "")), places)
            for place in found:
                members[part].update(
                    _listed(root, place, index, findings) if is_list else under[place]
                )
            if not found:
                missing.append((part, entry, is_list))

    parts: dict[Path, layout.Part | None] = {}
    for part in _WEAKEST_FIRST:
        parts |= dict.fromkeys(members[part], part)
    # Roboflow names all three folders, whether or not the export has them.
    unplaced = any(photo not in parts and not layout.part_of_path(photo) for photo in photos)
    for part, entry, is_list in missing:
        folders_tell = any(layout.part_of_path(photo) == part for photo in photos)
        if (is_list and not folders_tell) or (parts and unplaced):
            message = f"gives '{entry}' for {part}, which matches nothing under {root}."
            findings.error("unmatched list", file, message, "Correct or remove that entry.")
    if set(parts.values()) == {"train"} and len(parts) == len(photos):
        return dict.fromkeys(parts)
    for photo in sorted(members["train"] & (members["val"] | members["test"])):
        findings.report("listed twice", root / photo, f"is in two parts in {file.name}.")
    return parts


def _list_files(root: Path) -> list[Path]:
    files = core.visible_files(root)
    return [file.relative_to(root) for file in files if file.suffix.lower() == ".txt"]


def _best_matches(entry: str, base: str, places: list[Path]) -> list[Path]:
    """Return the shallowest of the places that share the longest ending with the written path."""
    path = PureWindowsPath(entry.casefold())
    own = [name for name in path.parts[bool(path.anchor) :] if name != ".."]
    if not own:
        return [place for place in places if not place.parts]
    # In `valid/images` the last name tells nothing, so the one before must match too.
    needed = 2 if len(own) > 1 and not layout.folders(Path(own[-1], "photo")) else 1
    names = [*PureWindowsPath(base.casefold()).parts, *own]
    for length in range(len(names), needed - 1, -1):
        ending = names[-length:]
        found = [
            place
            for place in places
            if [name.casefold() for name in place.parts[-length:]] == ending
        ]
        if found:
            depth = min(len(place.parts) for place in found)
            return [place for place in found if len(place.parts) == depth]
    return []


def _listed(root: Path, place: Path, index: pairing.PathIndex, findings: Findings) -> list[Path]:
    lines = [line.strip() for line in core.read_text(root / place).splitlines() if line.strip()]
    near = place.parent.parts
    found = [path for line in lines for path in index.find(line, near) or index.find(f"/{line}")]
    if lines and not found:
        message = f"has no line that names a photo under {root}. The first is '{lines[0]}'."
        findings.error("unmatched list", root / place, message, "Correct its paths.")
    return found
