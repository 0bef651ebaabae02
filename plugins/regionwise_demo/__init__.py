"""Generated outdoor scenes, so that everything runs with no download."""

from functools import partial

import attrs
from attrs.validators import ge, le

import core
from regionwise_demo.scenes import CLASSES, photo, truth


@attrs.frozen(kw_only=True)
class Demo:
    """Generated scenes whose look-alike classes (sky and sea, cloud and sheep) need context."""

    count: int = attrs.field(default=160, validator=ge(1))
    width: int = attrs.field(default=192, validator=ge(16))
    height: int = attrs.field(default=144, validator=ge(16))
    variants: int = attrs.field(default=1, validator=[ge(1), le(100)])  # tinted copies of a class
    seed: int = attrs.field(default=0, validator=ge(0))

    def samples(self) -> core.Samples:
        if self.width * self.height > core.MAX_PIXELS:
            raise core.ConfigError(f"the size is past the limit of {core.MAX_PIXELS:,} pixels.")
        items = []
        for index in range(self.count):
            scene = (self.seed, index, self.height, self.width, self.variants)
            image = core.Photo(partial(photo, *scene), f"scene_{index:04}")
            items.append(core.Sample(image, partial(truth, *scene)))
        classes: list[core.Class] = []
        for variant in range(self.variants):
            suffix = f" {variant + 1}" if variant else ""
            for name, (colour, _) in CLASSES.items():
                classes.append(core.Class(len(classes), name + suffix, colour))
        notes = ["These scenes are generated, not photographs."]
        return core.Samples(items, classes, "demo", notes)
