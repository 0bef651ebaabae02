"""The model: the paper's pipeline, from a photo to its mask."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import attrs

from core.components.guarded import Guarded
from core.components.interfaces import HasNotes
from core.components.registry import STAGES
from core.data import Class, Labelling, Levels, Photo, Prediction, Scene, ScoreMap
from core.errors import ConfigError
from core.pipeline.on_objects import OnObjects
from core.pipeline.scale import Scale, View
from core.rules.keeping import kept
from core.rules.language import Source, read_rules
from core.rules.rules import Rules
from core.runtime import HasDigest, digest


@attrs.frozen(eq=False)
class Model(HasDigest):
    """Six fitted components, and the classes that they label."""

    classes: tuple[Class, ...] = attrs.field(repr=False)
    segmenter: Guarded
    features: Guarded
    classifier: Guarded
    relations: Guarded
    refiner: Guarded
    painter: Guarded
    levels: Levels = attrs.field(default=Levels(), kw_only=True)  # of the training photos
    scale: Scale = attrs.field(factory=Scale, kw_only=True, repr=False)  # for `Tiled`
    objects: bool = attrs.field(default=False, kw_only=True)  # whether the refiner sees objects
    rules: Rules = attrs.field(factory=Rules, kw_only=True, repr=False)

    def scene(self, photo: Photo) -> Scene:
        """Everything that is known about a photo before context is used."""
        photo = self.as_trained(photo)
        require_attachments(self.components, [photo])
        regions = self.segmenter.segment(photo)
        self.require_few_regions(len(regions), photo)
        features = self.features.extract(photo, regions)
        scores = self.classifier.scores(features)
        known = regions, features, scores, self.relations.relate(regions), photo, self.classes
        return Scene(*known, score_map=partial(self.score_map, photo))

    def predict(self, photo: Photo) -> Prediction:
        """The mask of a photo, seen whole. Raises `DataError` if it cannot be read."""
        return kept(self.rules, self.refiner.revise(self.painted(self.scene(photo))))

    def painted(self, scene: Scene) -> Prediction:
        return self.painter.paint(scene, self.context.refine(scene))

    @property
    def context(self) -> Guarded | OnObjects:
        """The refiner, as it takes this model's scenes."""
        return OnObjects(self.refiner) if self.objects else self.refiner

    def score_map(self, photo: Photo) -> ScoreMap | None:
        """Another model's scores for pixels, if the classifier is one that passes them on."""
        passes_on = self.classifier.requirements.needs_features == self.features.name
        return self.features.score_map(photo) if passes_on else None

    def as_trained(self, photo: Photo) -> Photo:
        """The photo with its bands and depth read as those of the training photos were."""
        return photo.with_levels(self.levels)

    def without_context(self, scene: Scene) -> Prediction:
        """The classifier's own labels through the same painter, to measure context against."""
        return self.painter.paint(scene, Labelling(scene.visual))

    @property
    def components(self) -> list[Guarded]:
        return [getattr(self, group) for group in STAGES]

    @property
    def notes(self) -> list[str]:
        """What the components decided while they were fitted."""
        components = [guarded.component for guarded in self.components]
        noting = [part for part in (*components, self.scale) if isinstance(part, HasNotes)]
        notes = [f"{self.refiner} labels the objects of the visual mask."] * self.objects
        return [note for part in noting for note in part.notes] + notes

    @cached_property
    def digest(self) -> str:
        return digest(
            self.classes, self.components, self.levels, self.scale, self.objects, self.rules
        )

    def wrapped(self, wrapper: type[Guarded]) -> "Model":
        """The same model, with each component in this wrapper: `Stored`, or plain `Guarded`."""
        parts = (wrapper(*attrs.astuple(part, recurse=False)) for part in self.components)
        return attrs.evolve(self, **dict[str, Any](zip(STAGES, parts)))

    def with_view(self, view: View) -> "Model":
        """The same model, with the user's word on the scale of the photos to label."""
        if view == "auto":
            return self
        require_no_attachments(self.components)
        return attrs.evolve(self, scale=self.scale.set_to(view))

    def with_rules(self, source: Source) -> "Model":
        """The same model, with these rules in place of its own. None leaves its own."""
        return (
            self if source is None else attrs.evolve(self, rules=read_rules(source, self.classes))
        )

    def require_few_regions(self, count: int, photo: Photo) -> None:
        for component in self.components:
            limit, refines = (
                component.requirements.region_limit(len(self.classes)),
                component is self.refiner,
            )
            if limit is not None and count > limit and not (refines and self.objects):
                remedy = (
                    "train it on objects (objects=true)"
                    if refines
                    else "components that are made for many (preset=fast)"
                )
                raise ConfigError(
                    f"{component} handles up to {limit:,} regions an image here, but {photo.name} "
                    f"has {count:,}. Use fewer regions (preset=paper), or {remedy}."
                )


def require_no_attachments(components: Sequence[Guarded]) -> None:
    if any(part.requirements.needs_attachment for part in components):
        raise ConfigError("A model that reads attachments sees each photo whole. Remove view=.")


def require_attachments(components: Sequence[Guarded], photos: Sequence[Photo]) -> None:
    for component in components:
        name = component.requirements.needs_attachment
        if lacking := [photo for photo in photos if name and name not in photo.attachments]:
            others = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
            raise ConfigError(
                f"{component} finds no '{name}' file for {lacking[0].name}{others}. "
                f"Set attachments.{name}=DIR to a folder with one file named after each photo."
            )
