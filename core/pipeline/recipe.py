"""Which components a pipeline is made of: a preset, with the user's choices on top."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml

from core.components import registry
from core.components.parameters import parameters, settings, suggestion
from core.components.part import Part
from core.data.photo import Photo
from core.errors import ConfigError

NAME = "_name_"  # the key that names the component in a mapping of its parameters

# A wheel has conf/ inside core/, and a checkout beside it.
CONF = next(it / "conf" for it in Path(__file__).parents[1:3] if (it / "conf").is_dir())


@attrs.frozen(eq=False)
class Recipe:
    """Unfitted components, and how their classifier is trained."""

    segmenter: Part
    features: Part
    classifier: Part
    relations: Part
    refiner: Part
    seed: int = 0
    mirror: bool = False  # also train the classifier on mirrored copies
    refit: bool = False  # train the classifier that labels new photos on both training sets

    def __attrs_post_init__(self) -> None:
        needed = getattr(self.classifier.component, "needs_features", self.features.name)
        if needed != self.features.name:
            raise ConfigError(f"{self.classifier} needs features={needed}, not {self.features}.")

    @classmethod
    def choose(cls, preset: str | Mapping[str, Any], seed: int, **choices: Any) -> "Recipe":
        """Each stage's choice is a name, a mapping of parameters, an instance, or None."""
        known = (*registry.STAGES, "mirror", "refit")
        for key in sorted(choices.keys() - set(known)):
            raise ConfigError(f"There is no setting '{key}'. {suggestion(key, known)}")
        defaults = read_preset(preset) if isinstance(preset, str) else preset
        parts = {it: choose(it, choices.get(it), defaults.get(it), seed) for it in registry.STAGES}
        mirror, refit = (
            bool(defaults.get(key) if choices.get(key) is None else choices[key])
            for key in ("mirror", "refit")
        )
        return cls(**parts, seed=seed, mirror=mirror, refit=refit)

    @property
    def parts(self) -> list[Part]:
        return [getattr(self, group) for group in registry.STAGES]

    def describe(self) -> dict[str, Any]:
        """Every name and setting in force."""
        described = {it.group: {NAME: it.name} | settings(it.component) for it in self.parts}
        return described | {"seed": self.seed, "mirror": self.mirror, "refit": self.refit}


@functools.cache
def read_preset(name: str) -> dict[str, Any]:
    files = {file.stem: file for file in (CONF / "preset").glob("*.yaml")}
    if name not in files:
        raise ConfigError(f"There is no preset '{name}'. {suggestion(name, files)}")
    return yaml.safe_load(files[name].read_text(encoding="utf-8"))


def choose(group: str, choice: Any, default: Any = None, seed: int | None = None) -> Part:
    """Build one component. The default's parameters apply only if it is the one chosen."""
    if not (choice is None or isinstance(choice, str | Mapping)):
        return Part.of(group, choice)
    values, preset = _as_mapping(choice), _as_mapping(default)
    if values.get(NAME, preset.get(NAME)) == preset.get(NAME):
        values = preset | values
    name = str(values.pop(NAME, None))
    if seed is not None and "seed" in parameters(registry.find(group, name).load()):
        values.setdefault("seed", seed)
    return Part(group, name, registry.create(group, name, **values))


def _as_mapping(choice: str | Mapping[str, Any] | None) -> dict[str, Any]:
    return {NAME: choice} if isinstance(choice, str) else dict(choice or {})


def name_of(group: str, choice: Any, preset: str | Mapping[str, Any]) -> str:
    """The name that `choose` would use, found without loading a plugin."""
    defaults = read_preset(preset) if isinstance(preset, str) else preset
    for it in (choice, defaults.get(group)):
        name = it.get(NAME) if isinstance(it, Mapping) else it
        if name is not None:
            return name if isinstance(name, str) else Part.of(group, name).name
    return ""


def require_attachments(parts: list[Part], photos: list[Photo]) -> None:
    for part in parts:
        name = getattr(part.component, "needs_attachment", None)
        lacking = [photo for photo in photos if name and name not in photo.attachments]
        if lacking:
            others = f" and {len(lacking) - 1} more" if len(lacking) > 1 else ""
            raise ConfigError(
                f"{part} finds no '{name}' file for {lacking[0].name}{others}. "
                f"Set attachments.{name}=DIR to a folder with one file named after each photo."
            )
