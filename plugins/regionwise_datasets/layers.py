"""What several masks of one photo mean: a class each, pieces of one mask, or rival truths."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import attrs
import numpy as np

import core
from regionwise_datasets import rivals
from regionwise_datasets.encoding import Summary
from regionwise_datasets.findings import Findings
from regionwise_datasets.pairing import Match, report_several
from regionwise_datasets.sources import Source, painted

# Tags that name a version of the truth, and never a class.
_VERSION = re.compile(
    r"(^|_)(1st|2nd|3rd|v\d+|old|new|final|copy|fov|roi|pred(iction)?s?|"
    r"(annotator|rater|observer|expert|reader|grader|labell?er)_?\w?)($|_)",
    re.I,
)
_BACKGROUND = ("background", "bg")
_SAME_AREA = 0.3  # the IoU from which two masks look like two drawings of one thing
_NESTED = 0.95  # the share of a class inside another, as a nucleus is inside its cell


@attrs.frozen(eq=False)
class _Layer:
    match: Match
    source: Source
    colours: frozenset[int]  # besides black


def combine(
    root: Path,
    matches: Mapping[Path, Sequence[Match]],
    masks: Mapping[Source, Summary],
    rows: list[core.ClassRow],
    per_class: bool | None,
    findings: Findings,
) -> tuple[dict[Source, Path], list[core.ClassRow]]:
    """Return the photo of each whole mask and, if each file is one class, the table of those."""
    by_file = {match.file: (photo, match) for photo, found in matches.items() for match in found}
    pages: dict[tuple[Path, int | None], list[_Layer]] = defaultdict(list)
    for source, mask in masks.items():
        photo, match = by_file[source.files[0]]
        colours = frozenset(mask.colours[mask.colours > 0].tolist())
        pages[photo, source.page].append(_Layer(match, source, colours))
    if _are_classes(list(pages.values()), rows, per_class):
        return _as_classes(pages, rows, per_class, findings)
    sources, unmerged = {}, {}
    for (photo, _), layers in pages.items():
        if len(layers) > 1 and not _are_pieces(layers, per_class):
            unmerged[photo] = matches[photo]
            continue
        sources[_joined(layers)] = photo
        if len(layers) > 1:
            names = ", ".join(layer.match.file.name for layer in layers)
            findings.report("merged masks", root / photo, f"has the masks {names}.")
    for photo, found in unmerged.items():
        rivals.refuse_folders([match.file for match in found])
        report_several(root / photo, found, findings)
    return sources, []


def _joined(layers: Sequence[_Layer], ids: Iterable[int] = ()) -> Source:
    files = tuple(layer.match.file for layer in layers)
    return attrs.evolve(layers[0].source, files=files, ids=tuple(ids))


def _are_classes(
    pages: list[list[_Layer]], rows: list[core.ClassRow], per_class: bool | None
) -> bool:
    layers = [layer for page in pages for layer in page]
    tags = sorted({layer.match.tag for layer in layers})
    unfit = next((layer for layer in layers if not layer.match.tag or len(layer.colours) > 1), None)
    if per_class and unfit:
        raise core.DataError(
            f"{unfit.source}: dataset.per_class=true needs masks that are black and one colour, "
            "with the class's name as their folder or suffix."
        )
    if per_class is not None or unfit or not layers:
        return bool(per_class and layers)
    if set(map(core.bare_name, tags)) <= {core.bare_name(row.name) for row in rows}:
        return True
    if len(tags) < 2 or any(map(_VERSION.search, tags)):
        return False
    if all(len(page) == 1 for page in pages) or any(tag[-1].isdecimal() for tag in tags):
        raise core.DataError(
            f"{layers[0].source}: the binary masks are marked {', '.join(tags[:5])}"
            f"{', ...' * (len(tags) > 5)}. Set dataset.per_class=true if those are classes, or "
            "dataset.per_class=false if all show one class. To read one folder, set dataset.masks."
        )
    return True


def _are_pieces(layers: list[_Layer], per_class: bool | None) -> bool:
    """Whether these are binary masks such as `a_mask` and `a_mask_1`, of different objects."""
    if len(frozenset().union(*(layer.colours for layer in layers))) > 1:
        return False
    if per_class is False:
        return True
    if sum(not layer.match.is_numbered for layer in layers) > 1:
        return False
    try:
        shared = _shared_pixels(_joined(layers))
    except core.DataError:  # of different sizes
        return False
    return all(
        shared[i, j] <= _SAME_AREA * min(shared[i, i], shared[j, j])
        for i, j in itertools.combinations(range(len(layers)), 2)
    )


@core.cached
def _shared_pixels(source: Source) -> np.ndarray:
    """(N, N) how many pixels each two of the files both paint."""
    areas = [painted(mask) for mask in source.layers()]
    filled = [index for index, area in enumerate(areas) if area.values.any()]
    shared = np.zeros((len(areas), len(areas)), np.int64)
    for i, j in itertools.combinations_with_replacement(filled, 2):
        first, second, lengths = areas[i].overlay(areas[j])
        shared[i, j] = shared[j, i] = lengths[first & second].sum()
    return shared


def _as_classes(
    pages: Mapping[tuple[Path, int | None], list[_Layer]],
    rows: list[core.ClassRow],
    per_class: bool | None,
    findings: Findings,
) -> tuple[dict[Source, Path], list[core.ClassRow]]:
    examples = {layer.match.tag: layer.match.file for page in pages.values() for layer in page}
    rows, ids, background = _class_ids(examples, rows)
    sources, tags = {}, {}
    for (photo, _), layers in pages.items():
        source = _joined(layers, [background, *(ids[layer.match.tag] for layer in layers)])
        sources[source], tags[source] = photo, [layer.match.tag for layer in layers]
        if len(set(tags[source])) < len(layers):
            report_several(photo, [layer.match for layer in layers], findings)
    totals, readable = Counter[tuple[str, str]](), {}
    for source, shared in findings.read_each(_shared_pixels, list(sources)):
        readable[source] = sources[source]
        for i, j in zip(*shared.nonzero()):
            totals[tags[source][i], tags[source][j]] += int(shared[i, j])
    for (first, second), both in sorted(totals.items()):
        if first >= second:
            continue
        smaller, larger = sorted([totals[first, first], totals[second, second]])
        is_inside = both >= _NESTED * smaller and smaller < 0.8 * larger
        if both > _SAME_AREA * (smaller + larger - both) and not (is_inside or per_class):
            raise core.DataError(
                f"Masks such as {examples[first]} and {examples[second]} mark much the same "
                "pixels, so each could be the truth. Choose a folder with dataset.masks=DIR, "
                "or set dataset.per_class=true if they are classes."
            )
        message = f"The masks of '{first}' and '{second}' share {both} pixels."
        findings.report("overlapping classes", "", message)
    findings.notes.append("Each mask file is one class. Pixels in none of them are background.")
    return readable, rows


def _class_ids(
    files: Mapping[str, Path], rows: list[core.ClassRow]
) -> tuple[list[core.ClassRow], dict[str, int], int]:
    """Return the class table with a background in it, each tag's id, and the background's."""
    if len(files) >= core.MAX_CLASSES:
        raise core.DataError(f"{len(files):,} classes are past the limit of {core.MAX_CLASSES:,}.")
    if not rows:
        names = sorted(tag for tag in files if core.bare_name(tag) not in _BACKGROUND)
        rows = [core.ClassRow(name) for name in ("background", *names)]
    rows = core.numbered_rows(rows)
    known = {str(row.id): row.id or 0 for row in rows}
    known |= {core.bare_name(row.name): row.id or 0 for row in rows}
    background = next((known[name] for name in _BACKGROUND if name in known), None)
    if background is None:
        background = max(known.values()) + 1 if 0 in known.values() else 0
        rows = [*rows, core.ClassRow("background", background)]
    known = dict.fromkeys(_BACKGROUND, background) | known
    for tag, file in files.items():
        if core.bare_name(tag) not in known:
            raise core.DataError(f"{file} is a mask of '{tag}', which the class table lacks.")
    return rows, {tag: known[core.bare_name(tag)] for tag in files}, background
