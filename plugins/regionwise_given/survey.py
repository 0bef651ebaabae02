"""A look at some training photos' attachments, one in memory at a time."""

from collections.abc import Sequence
from contextlib import suppress

import attrs
import numpy as np

import core
from regionwise_given import channels, pooling, squares
from regionwise_given.arrays import attachment, is_table, numbers_in
from regionwise_given.evidence import GRID, Evidence
from regionwise_given.output import Labels, Scores
from regionwise_given.reading import Reader
from regionwise_given.regions import region_numbers

_INSPECTED = 24  # training files from which the encoding is decided
_OBLONG = 6  # more of them, with the aspects that best show how a square was made


@attrs.frozen(eq=False)
class Glimpse:
    """What one attachment is. With a truth, also its best channel at each point of the grid."""

    name: str
    kind: str
    layout: str
    channel_count: int  # 0 where `labels` say what each channel is
    labels: Sequence[str]
    is_misfit: bool
    best: dict[str, np.ndarray]  # by the way that a square was made
    truth: np.ndarray | None


def glimpses(
    reader: Reader,
    photos: Sequence[core.Photo],
    regions: Sequence[core.Regions] | None,
    truths: Sequence[np.ndarray] | None,
) -> list[Glimpse]:
    """Files that cannot be read are left for `extract` to report, unless all are like that."""
    aspects = np.array([max(photo.shape) / min(photo.shape) for photo in photos])
    chosen = list(range(0, len(photos), max(1, len(photos) // _INSPECTED)))
    widest = aspects[chosen].max(initial=1)
    chosen += [at for at in np.argsort(-aspects)[:_OBLONG].tolist() if aspects[at] > widest]
    found, errors = [], []
    for at in chosen:
        try:
            truth = None if truths is None else truths[at]
            found.append(_glimpse(reader, photos[at], regions and regions[at : at + 1], truth))
        except core.DataError as error:
            errors.append(error.with_traceback(None))
    if errors and not found:
        raise errors[0]
    return found


def _glimpse(
    reader: Reader,
    photo: core.Photo,
    regions: Sequence[core.Regions] | None,
    truth: np.ndarray | None,
) -> Glimpse:
    output, name = reader.read(photo), attachment(photo, "scores")[1]
    if isinstance(output, Labels):
        own = [(kind.members or [kind])[0].name for kind in reader.classes]
        about = (
            "hard labels",
            "auto",
            0,
            [*own, *(f"the value {value}" for value in output.unknown)],
        )
        best: np.ndarray | None = output.values
    else:
        count = 0 if output.columns else output.channel_count
        about = output.kind, output.layout, count, list(output.columns)
        best = None if truth is None else _best_channel(output, photo, regions, name)
    if best is None:
        is_misfit = output.values.ndim == 3 and squares.is_misfit(
            output.values.shape[1:], photo.shape
        )
        return Glimpse(name, *about, is_misfit, {}, None)
    by_way = {
        way: squares.nearest(best, squares.window(best.shape, photo.shape, way), GRID).ravel()
        for way in squares.WAYS
    }
    points = None if truth is None else core.resized(truth, GRID).ravel()
    return Glimpse(name, *about, squares.is_misfit(best.shape, photo.shape), by_way, points)


def _best_channel(
    scores: Scores, photo: core.Photo, regions: Sequence[core.Regions] | None, name: str
) -> np.ndarray | None:
    if scores.is_single:
        return (scores.values[0] > (0.5 if scores.in_range else 0)).astype(np.int32)
    if scores.values.ndim == 3:
        return scores.values.argmax(axis=0)
    if not regions:
        return None
    with core.reading(name, "for these regions"):
        ours = regions[0]
        rows = pooling.row_means(scores.values.T, scores.numbers, *region_numbers(photo), ours)
    return ours.paint(np.where(np.ptp(rows, axis=1) > 0, rows.argmax(axis=1), -1))


def compared(
    seen: Sequence[Glimpse], reader: Reader, way: str, order: Sequence[str]
) -> tuple[Evidence, list[str]]:
    """The glimpses beside their truths under one reading, and what messages call each label."""
    position = channels.positions(reader.classes)
    names = [f"'{kind.name}'" for kind in reader.classes]
    given = []
    for glimpse in seen:
        count = glimpse.channel_count
        own = glimpse.labels or (order if len(order) == count else reader.orders(count)[0])
        labels = [label or f"channel {at}" for at, label in enumerate(own)]
        for label in labels:
            if label not in position:
                position[label] = len(names)
                names.append(label)
        given.append(np.array([*map(position.get, labels), -1])[glimpse.best[way]])
    truth = np.array([glimpse.truth for glimpse in seen])
    return Evidence(np.array(given), truth, len(reader.classes)), names


def map_values(reader: Reader, photos: Sequence[core.Photo]) -> set[float]:
    """The values in one-channel maps. All are read, since a small class is absent from most."""
    values: set[float] = set()
    for photo in photos:
        source, name = attachment(photo, "scores")
        with suppress(core.DataError), core.reading(name, "as scores"):
            array = None if is_table(source) else numbers_in(source)
            if array is None or array.ndim != 2 or reader.is_rows(array, photo):
                break
            values.update(np.unique(array)[-65536:].tolist(), [array.min().item()])
        if len(values) > 256:
            break
    return values


def ignored_values(
    reader: Reader, photos: Sequence[core.Photo], truths: Sequence[np.ndarray], way: str
) -> list[int]:
    """The hard labels of no class that lie on void, as those of an ignored class do."""
    pixels: dict[int, np.ndarray] = {}  # of each value: all, on void, and on void by chance
    for at, photo in enumerate(photos):
        with suppress(core.DataError):
            labels = reader.read(photo)
            if not isinstance(labels, Labels) or not labels.unknown:
                continue
            place = squares.window(labels.values.shape, photo.shape, way)
            given, void = squares.nearest(labels.values, place, photo.shape) + 1, truths[at] < 0
            size = len(reader.classes) + 1 + len(labels.unknown)
            every, on_void = (
                np.bincount(values, minlength=size) for values in (given.ravel(), given[void])
            )
            rows = np.stack([every, on_void, every * void.mean()], axis=1)
            for value, row in zip(labels.unknown, rows[len(reader.classes) + 1 :]):
                pixels[value] = pixels.get(value, 0) + row
    found = [
        value
        for value, (every, on_void, by_chance) in pixels.items()
        if on_void - by_chance > 0.1 * (every - by_chance)
    ]
    # A rare ignored class may be in none of these photos, but it leaves a gap in the ids.
    ids = {kind.id for kind in channels.own_classes(reader.classes)}
    gaps = set(range(min(ids), max(ids))) - ids - pixels.keys()
    return sorted([*found, *(gaps if len(gaps) <= len(ids) and not reader.names else ())])
