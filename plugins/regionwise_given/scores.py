"""Another model's scores or labels, as a vector over the classes for each region."""

from collections.abc import Sequence
from typing import Literal, Self

import attrs
import numpy as np

import core
from regionwise_given import channels, labels, maps, pooling, squares, survey, unlabelled
from regionwise_given.arrays import attachment
from regionwise_given.evidence import best_way
from regionwise_given.output import Labels, Scores
from regionwise_given.reading import Reader
from regionwise_given.regions import region_numbers


@attrs.define(kw_only=True)
class GivenScores:
    """From attachments.scores: scores of pixels (.npy, .npz) or regions (.csv), or a mask."""

    kind: Literal["auto", "probabilities", "logits", "independent"] = "auto"
    layout: Literal["auto", "chw", "hwc"] = "auto"
    channels: tuple[str, ...] = ()  # the class in each channel, if not the data set's own order
    void: tuple[int, ...] = (255, 65535)  # ids in a mask of labels that mean no answer
    square: Literal["auto", "stretched", "padded", "centred"] = "auto"  # a photo in a square map
    verify: bool = True  # refuse scores that do not agree with the training labels

    classes: list[core.Class] = core.learned()
    found_kind: str = core.learned()
    found_layout: str = core.learned()
    found_square: str | None = core.learned()  # "unclear" if the labels did not decide
    found_channels: list[str] | None = core.learned()  # None in models that average channels
    found_scale: int | None = core.learned()  # of a one-channel map; 0 for hard labels
    found_marks: dict[int, int] | None = core.learned()  # which of two classes a mask's value is
    found_void: list[int] | None = core.learned()  # the labels of ignored classes
    requirements = core.Requirements(needs_attachment="scores")

    def fit(
        self,
        photos: Sequence[core.Photo],
        classes: Sequence[core.Class],
        regions: Sequence[core.Regions] | None = None,
        truths: Sequence[np.ndarray] | None = None,
    ) -> Self:
        """Decide, once for the data set, what the numbers are and how they lie on the photos.

        Raises `DataError` if that is ambiguous, or if they do not agree with the truths.
        """
        self.classes, self.found_layout = list(classes), self.layout
        self._decide_maps(photos)
        seen = survey.glimpses(self._reader, photos, regions, truths)
        self._decide_kind(seen)
        labelled = [glimpse for glimpse in seen if glimpse.truth is not None]
        self._decide_square(seen)
        self._decide_channels(seen, labelled)
        self.found_void = []
        if truths is not None and self.found_kind == "hard labels":
            self.found_void = survey.ignored_values(self._reader, photos, truths, self._way)
        if labelled and self.verify:
            order = self.found_channels or ()
            evidence, names = survey.compared(labelled, self._reader, self._way, order)
            evidence.require_agreement(names, labelled[0].name)
        return self

    @property
    def notes(self) -> list[str]:
        layout = f", in {self.found_layout.upper()} order" * (self.found_layout != "auto")
        scale = f" from 0 to {self.found_scale}" * ((self.found_scale or 0) > 1)
        notes = [f"The given scores are read as {self.found_kind}{scale}{layout}."]
        if self.found_square == "unclear":
            notes.append(
                "The scores are square, and no labels show how the photos were made so. They are "
                f"taken as stretched. If they were padded, set {squares.SETTING}."
            )
        elif self.found_square:
            why = "as the labels show" if self.square == "auto" else "as set"
            notes.append(
                f"The scores are square: the photos were {squares.WAYS[self._way]}, {why}."
            )
        if "" in (self.found_channels or ()) and len(self.found_channels or ()) <= 32:
            listed = ", ".join(name or "(dropped)" for name in self.found_channels or ())
            notes.append(f"Their channels are {listed}.")
        if self.found_void:
            listed = ", ".join(map(str, self.found_void))
            notes.append(f"Labels of ignored classes mean no answer: {listed}.")
        return notes

    def extract(self, photo: core.Photo, regions: core.Regions) -> np.ndarray:
        if self.classes is None:
            raise core.ModelError("given is not fitted yet: call fit(photos, classes) first.")
        output, name = self._reader.read(photo), attachment(photo, "scores")[1]
        if isinstance(output, Labels):
            return pooling.majority(self._mask(output, photo, name), regions, len(self.classes))
        logits = self.found_kind == "logits"
        if output.sum_to_one if logits else not output.in_range:
            raise core.DataError(
                f"{name}: these are not {self.found_kind}, as the other photos' scores were."
            )
        columns = self._columns(output, name)
        if len(regions) == 1 and output.values.ndim == 3:  # a sample gives the photo's mean
            steps = [side // 32 + 1 for side in output.values.shape[1:]]
            sample = Scores(output.values[:, :: steps[0], :: steps[1]]).probabilities(logits)
            return (sample.mean(axis=(1, 2)).clip(0, 1)[None] @ columns).clip(0, 1)
        if (values := output.probabilities(logits)).ndim == 3:
            pooled = pooling.pixel_means(values, self._window(values.shape[1:], photo), regions)
        else:
            with core.reading(name, "for these regions"):
                pooled = pooling.row_means(
                    values.T, output.numbers, *region_numbers(photo), regions
                )
        return (pooled.clip(0, 1) @ columns).clip(0, 1)

    def find_classes(
        self, photos: Sequence[core.Photo], named: Sequence[core.Class]
    ) -> list[core.Class]:
        return unlabelled.find_classes(photos, named, self.layout)

    def score_map(self, photo: core.Photo) -> core.ScoreMap | None:
        """The scores or labels at their own resolution, without any padding."""
        output, name = self._reader.read(photo), attachment(photo, "scores")[1]
        if output.values.ndim == 2 and isinstance(output, Scores):
            return None
        place = self._window(output.values.shape[-2:], photo)
        height, width = np.ceil(place[:, 1]).astype(int).tolist()
        if isinstance(output, Labels):
            labels = squares.nearest(output.values, place, (height, width))
            return maps.of_labels(labels, len(self.classes))
        planes = maps.logits(output, self._columns(output, name), self.found_kind == "logits")
        if planes.shape[1:] != (height, width):
            planes = np.array([squares.bilinear(plane, place, (height, width)) for plane in planes])
        return core.ScoreMap(np.arange(len(planes)), planes)

    def _decide_maps(self, photos: Sequence[core.Photo]) -> None:
        """Tell a two-class model's one-channel scores from its masks."""
        self.found_scale, self.found_marks = 0, {}
        if len(self.classes) == 2:
            values = survey.map_values(self._reader, photos)
            own = channels.own_classes(self.classes)
            greys = [kind.colour[0] for kind in own if len(set(kind.colour)) == 1]
            known = [*self._reader.ids, *greys]
            self.found_scale = labels.full_scale(values, known, forced=self.kind != "auto")
            if not self.found_scale and len(self.channels) in (0, 2):
                self.found_marks = labels.marks(values, self.classes)

    def _decide_kind(self, seen: Sequence[survey.Glimpse]) -> None:
        layouts = (glimpse.layout for glimpse in seen if glimpse.layout != "auto")
        self.found_layout = next(layouts, self.layout)
        kinds = {glimpse.kind: glimpse.name for glimpse in seen}
        order = ("logits", "doubtful", "independent", "probabilities")
        found = next((kind for kind in order if kind in kinds), "hard labels")
        is_passed_on = all(one.truth is None and one.channel_count > 1 for one in seen)
        if found == "doubtful" and is_passed_on and not self.verify:
            found = "logits"  # nothing is learned from them, and either reading has the same labels
        self.found_kind = found if self.kind == "auto" else self.kind
        if self.found_kind == "doubtful":
            raise core.DataError(
                f"{kinds[found]}: the scores pass 1 but are never negative, so they could be "
                "logits or scaled probabilities. Set features.kind=logits, or scale them to 0..1."
            )

    def _decide_square(self, seen: Sequence[survey.Glimpse]) -> None:
        misfits = [glimpse for glimpse in seen if glimpse.is_misfit]
        labelled = [glimpse for glimpse in misfits if glimpse.truth is not None]
        self.found_square = None
        if misfits:
            self.found_square = "unclear" if self.square == "auto" else self.square
        if labelled and self.square == "auto":
            by_way = {
                way: survey.compared(labelled, self._reader, way, ())[0] for way in squares.WAYS
            }
            self.found_square = best_way(by_way) or "unclear"

    def _decide_channels(
        self, seen: Sequence[survey.Glimpse], labelled: Sequence[survey.Glimpse]
    ) -> None:
        """Where ignored classes leave spare channels, the labels show which those are."""
        reader, self.found_channels = self._reader, []
        count = next((glimpse.channel_count for glimpse in seen if glimpse.channel_count), 0)
        orders = reader.orders(count) if count else []
        if not orders:
            return
        if not reader.has_spare(count):
            self.found_channels = orders[0]
        if labelled and (reader.has_spare(count) or len(orders) > 1):
            fits = [survey.compared(labelled, reader, self._way, order)[0] for order in orders]
            best = max(range(len(orders)), key=lambda at: fits[at].accuracy - 0.1 * at)
            if not reader.has_spare(count) or fits[best].is_best_numbering:
                self.found_channels = orders[best]
        if not self.found_channels:
            raise _unnamed(seen[0].name, count, self.classes)

    @property
    def _reader(self) -> Reader:
        position = channels.positions(self.classes)
        own = channels.own_classes(self.classes)
        # With `channels`, a hard label is a channel's number.
        names = dict(enumerate(self.channels)) or {kind.id: kind.name for kind in own}
        ids = {label: position.get(name, -1) for label, name in names.items()}
        pair = [ids[0], ids.get(1, -1)] if self.channels else [0, 1]
        marks = {value: pair[which] for value, which in (self.found_marks or {}).items()}
        return Reader(
            classes=self.classes,
            names=self.channels,
            layout=self.found_layout,
            scale=self.found_scale or 0,
            ids=dict.fromkeys(self.void, -1) | ids | marks,
        )

    @property
    def _way(self) -> str:
        way = self.found_square or self.square
        return way if way in squares.WAYS else "stretched"

    def _window(self, shape: tuple[int, ...], photo: core.Photo) -> np.ndarray:
        if (
            self.square == "auto"
            and not self.found_square
            and squares.is_misfit(shape, photo.shape)
        ):
            squares.say_stretched()
        return squares.window(shape, photo.shape, self._way)

    def _mask(self, output: Labels, photo: core.Photo, name: str) -> core.Runs:
        if unknown := sorted(set(output.unknown) - {*self.void, *(self.found_void or ())}):
            raise core.DataError(
                f"{name}: its value {unknown[0]} is no class's id or colour. If it means no answer "
                f"or an ignored class, set features.void=[{unknown[0]}]."
                + " For a map of probabilities, set features.kind=probabilities."
                * (len(self.classes) == 2)
            )
        place = self._window(output.values.shape, photo)
        runs = core.Runs.encode(squares.nearest(output.values, place, photo.shape))
        return runs.with_values(np.where(runs.values < len(self.classes), runs.values, -1))

    def _columns(self, scores: Scores, name: str) -> np.ndarray:
        """(channels, K) weights, which add the channels of a merged class."""
        count, names = scores.channel_count, scores.columns
        if not names and len(self.found_channels or ()) == count:
            names = self.found_channels or ()
        elif not names:
            if self._reader.has_spare(count) or not self._reader.orders(count):
                raise _unnamed(name, count, self.classes)
            names = self._reader.orders(count)[0]
        columns = channels.merging(names, self.classes, name)
        if scores.columns or self.found_channels is None:  # a repeated name counts once
            columns /= np.array([[names.count(own)] for own in names])
        return columns


def _unnamed(name: str, count: int, classes: Sequence[core.Class]) -> core.DataError:
    return core.DataError(
        f"{name}: it has {count} channels for {len(channels.own_classes(classes))} classes. Name "
        "each with 'features.channels=[...]'. Those with another name are dropped."
    )
