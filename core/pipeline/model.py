"""The model: the paper's pipeline, from a photo to its mask."""

from collections.abc import Sequence
from functools import cached_property

import attrs

from core.components.guarded import Guarded
from core.components.interfaces import HasNotes
from core.components.registry import STAGES
from core.data import Class, Labelling, Levels, Photo, Prediction, Scene
from core.errors import ConfigError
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

    def scene(self, photo: Photo) -> Scene:
        """Everything that is known about a photo before context is used."""
        photo = self.as_trained(photo)
        require_attachments(self.components, [photo])
        regions = self.segmenter.segment(photo)
        self.require_few_regions(len(regions), photo)
        features = self.features.extract(photo, regions)
        scores = self.classifier.scores(features)
        return Scene(regions, features, scores, self.relations.relate(regions), photo, self.classes)

    def predict(self, photo: Photo) -> Prediction:
        """The photo's mask. Raises `DataError` for an unreadable photo or attachment."""
        scene = self.scene(photo)
        return self.painter.paint(scene, self.refiner.refine(scene))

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
        return [note for part in components if isinstance(part, HasNotes) for note in part.notes]

    @cached_property
    def digest(self) -> str:
        return digest(self.classes, self.components, self.levels)

    def wrapped(self, wrapper: type[Guarded]) -> "Model":
        """The same model, with each component in this wrapper: `Stored`, or plain `Guarded`."""
        fields = [attrs.astuple(guarded, recurse=False) for guarded in self.components]
        return Model(self.classes, *(wrapper(*values) for values in fields), levels=self.levels)

    def require_few_regions(self, count: int, photo: Photo) -> None:
        for component in self.components:
            limit = component.requirements.max_regions
            limit = limit(len(self.classes)) if callable(limit) else limit
            if limit is not None and count > limit:
                raise ConfigError(
                    f"{component} handles up to {limit:,} regions an image here, but {photo.name} "
                    f"has {count:,}. Use fewer regions (preset=paper), or components that are "
                    "made for many (preset=fast)."
                )


def require_attachments(components: Sequence[Guarded], photos: Sequence[Photo]) -> None:
    for component in components:
        name = component.requirements.needs_attachment
        if lacking := [photo for photo in photos if name and name not in photo.attachments]:
            others = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
            raise ConfigError(
                f"{component} finds no '{name}' file for {lacking[0].name}{others}. "
                f"Set attachments.{name}=DIR to a folder with one file named after each photo."
            )
