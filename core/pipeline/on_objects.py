"""Running any refiner on the objects of the classifier's labelling, in place of its fine cells."""

import attrs

from core.components.guarded import Guarded
from core.data import Labelling, Scene
from core.data.objects import Objects
from core.pipeline.lazy import Lazy

_MOST = 64  # the largest of a photo. The rest are specks, and pairs cost the square of the count


@attrs.frozen(eq=False)
class OnObjects:
    refiner: Guarded

    def fitted(self, context: Lazy, tuning: Lazy) -> Guarded:
        return self.refiner.fitted(context.then(self._scene), tuning.then(self._scene))

    def refine(self, scene: Scene) -> Labelling:
        objects = self._objects(scene)
        return objects.spread(self.refiner.refine(objects.scene(scene)), scene.scores)

    def _scene(self, scene: Scene) -> Scene:
        return self._objects(scene).scene(scene)

    def _objects(self, scene: Scene) -> Objects:
        limit = self.refiner.requirements.region_limit(scene.scores.shape[1])
        return Objects.of(scene.regions, scene.scores, min(limit or _MOST, _MOST))
