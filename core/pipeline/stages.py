"""The per-image stages. Each holds the ones before it, so its digest covers all that it rests on.

Every result is asked for on demand and answered by the cache, which is how runs, a study's cells
and a cluster's workers share work without knowing of each other.
"""

import time
from functools import cached_property, partial

import attrs
import numpy as np

from core.components import contracts
from core.components.part import Part
from core.data.photo import Photo
from core.data.regions import Regions
from core.data.relations import Relations
from core.data.runs import sum_by_pair
from core.data.samples import Class, Sample
from core.data.scene import Labelling, Scene
from core.data.tokens import Features, TokenFeatures
from core.limits import FINE_CELLS
from core.runtime.context import cached, remembered
from core.runtime.digests import digest

MAJORITY = 0.66  # of a region's whole area that its true class must exceed (section VI-A)


@attrs.frozen(eq=False)
class Overlap:
    """How an image's regions cover its truth."""

    truth: np.ndarray  # (N,) each region's class, or -1 if unknown
    pairs: np.ndarray  # (P, 2) a region (-1 for none) and a class that share pixels
    pixels: np.ndarray  # (P,) how many


@attrs.frozen(eq=False)
class Segmenting:
    part: Part

    @cached
    def regions(self, photo: Photo) -> Regions:
        with self.part.blamed(photo.name) as segmenter:
            return contracts.regions(segmenter.segment(photo), photo)

    @cached
    def overlap(self, sample: Sample) -> Overlap:
        regions = self.regions(sample.photo)
        region, label, pixels = regions.runs.overlay(sample.truth_runs)
        known = label >= 0
        pairs, pixels = sum_by_pair(region[known] + 1, label[known], pixels[known])
        pairs[:, 0] -= 1
        winners = pairs[(pairs[:, 0] >= 0) & (pixels > MAJORITY * regions.areas[pairs[:, 0]])]
        truth = np.full(len(regions), -1, np.int16)
        truth[winners[:, 0]] = winners[:, 1]
        return Overlap(truth, pairs, pixels)


@attrs.frozen(eq=False)
class Describing:
    segmenting: Segmenting
    part: Part

    def features(self, photo: Photo) -> Features:
        """The caller's own copy, unless it is a token table."""
        features = self._features(photo)
        return features if isinstance(features, TokenFeatures) else features.copy()

    @cached
    def _features(self, photo: Photo) -> Features:
        regions = self.segmenting.regions(photo)
        with self.part.blamed(photo.name) as extractor:
            return contracts.features(extractor.extract(photo, regions), len(regions))


@attrs.frozen(eq=False)
class Relating:
    segmenting: Segmenting
    part: Part
    directions: bool = True  # False is the no-direction control

    def relations(self, photo: Photo) -> Relations:
        regions = self.segmenting.regions(photo)
        # The edges of fine cells are quicker to compute than their many megabytes are to store.
        relations = (_relate_in_memory if len(regions) >= FINE_CELLS else _relate_on_disk)(
            self.part, regions
        )
        return relations if self.directions else relations.without_directions


def _relate(part: Part, regions: Regions) -> Relations:
    """Keyed by the regions alone, so all photos on one grid share a result."""
    with part.blamed() as model:
        return contracts.relations(model.relate(regions), len(regions))


_relate_on_disk, _relate_in_memory = cached(_relate), remembered(_relate)


@attrs.frozen(eq=False)
class Scoring:
    describing: Describing
    part: Part
    seen: np.ndarray  # the classes that training contained
    class_count: int

    def scores(self, photo: Photo) -> np.ndarray:
        return self._scores(photo).copy()

    @cached
    def _scores(self, photo: Photo) -> np.ndarray:
        features = self.describing.features(photo)
        with self.part.blamed(photo.name) as classifier:
            if not getattr(classifier, "reads_tokens", False):
                features = np.asarray(features)
            scores = classifier.scores(features)
            return contracts.scores(scores, len(features), self.seen, self.class_count)


@attrs.frozen(eq=False)
class Outcome:
    """What is kept of one image's labelling."""

    visual: np.ndarray  # (N,)
    refined: np.ndarray  # (N,)
    score: np.ndarray  # (N,) the refined label's probability if there is one, else its visual score
    terms: list[str]
    driver: np.ndarray  # (N,) the term that most favours the refined label
    gap: float | None
    seconds: float


@attrs.frozen(eq=False)
class Labeller:
    """A fitted pipeline."""

    classes: tuple[Class, ...] = attrs.field(repr=False)
    scoring: Scoring
    relating: Relating
    part: Part

    @cached_property
    def digest(self) -> str:
        return digest(self.scoring, self.relating, self.part)

    @property
    def segmenting(self) -> Segmenting:
        return self.relating.segmenting

    @property
    def parts(self) -> list[Part]:
        describing = self.scoring.describing
        return [
            self.segmenting.part,
            describing.part,
            self.scoring.part,
            self.relating.part,
            self.part,
        ]

    @property
    def notes(self) -> list[str]:
        return [note for part in self.parts for note in getattr(part.component, "notes", ())]

    def label(self, photo: Photo) -> tuple[Scene, Labelling]:
        """The scene, and the refiner's whole answer."""
        regions = self.segmenting.regions(photo)
        for part in self.parts:
            part.admit(len(regions), len(self.classes), photo.name)
        features = partial(self.scoring.describing.features, photo)
        scores, relations = self.scoring.scores(photo), self.relating.relations(photo)
        with self.part.blamed(photo.name) as refiner:
            labelling = refiner.refine(Scene(regions, features, scores.copy(), relations))
            contracts.labelling(labelling, len(regions), len(self.classes))
        return Scene(regions, features, scores, relations), labelling

    @cached
    def outcome(self, photo: Photo) -> Outcome:
        self.scoring.scores(photo)  # not the refiner's time
        start = time.perf_counter()
        scene, labelling = self.label(photo)
        seconds = time.perf_counter() - start
        labels, terms = labelling.labels, labelling.region_terms
        table = scene.scores if labelling.probabilities is None else labelling.probabilities
        return Outcome(
            scene.visual.astype(np.int16),
            labels.astype(np.int16),
            np.asarray(table, np.float32)[np.arange(len(labels)), labels],
            list(terms),
            np.argmax([*terms.values()] or [labels], axis=0).astype(np.int16),
            labelling.gap,
            seconds,
        )
