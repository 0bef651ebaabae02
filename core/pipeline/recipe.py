"""Which components a model is made of: a preset, with the user's choices on top."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import attrs
import yaml

from core.components.guarded import Guarded
from core.components.parameters import parameters, settings, suggestion
from core.components.registry import STAGES, create, find
from core.errors import ConfigError
from core.limits import SCRIBBLED
from core.pipeline.checks import Checked
from core.pipeline.model import require_no_attachments
from core.pipeline.scale import View, checked_view
from core.rules.language import Source

NAME = "_name_"  # the key that names the component in a mapping of its parameters
OPTIONS = ("mirror", "refit", "view", "objects", "rules")
Preset = str | Mapping[str, Any]

# A wheel has conf/ inside core/, and a checkout beside it.
CONF = next(root / "conf" for root in Path(__file__).parents[1:3] if (root / "conf").is_dir())


@attrs.frozen(eq=False)
class Recipe:
    """Unfitted components, and how they are trained and judged."""

    segmenter: Guarded
    features: Guarded
    classifier: Guarded
    relations: Guarded
    refiner: Guarded
    painter: Guarded
    seed: int = 0
    mirror: bool = attrs.field(default=False, converter=bool)  # also train on mirrored copies
    refit: bool | None = None  # train the classifier on both training sets; None: not chosen
    view: View = attrs.field(default="auto", converter=checked_view)  # see `Scale`
    objects: bool | None = None  # refine objects; None: if the refiner cannot take fine cells
    rules: Source = None
    majority: float = 0.0  # the share of a region that its true class must exceed
    measure: str = "miou"  # that leads the results, and that the verdict is about

    def __attrs_post_init__(self) -> None:
        needed = self.classifier.requirements.needs_features
        if needed not in (None, self.features.name):
            raise ConfigError(f"{self.classifier} needs features={needed}, not {self.features}.")
        if isinstance(self.view, int):
            require_no_attachments(self.parts)
        if self.measure not in ("miou", "region_accuracy"):
            raise ConfigError(f"measure must be miou or region_accuracy, not {self.measure!r}.")

    @classmethod
    def choose(cls, preset: Preset, seed: int, **choices: Any) -> "Recipe":
        """Each stage's choice is a name, a mapping of parameters, an instance, or None."""
        known = (*STAGES, *OPTIONS)
        if unknown := min(choices.keys() - set(known), default=None):
            raise ConfigError(f"There is no setting '{unknown}'. {suggestion(unknown, known)}")
        preset = read_preset(preset)
        parts = {group: choose(group, choices.get(group), preset[group], seed) for group in STAGES}
        given = preset | {key: value for key, value in choices.items() if value is not None}
        options = {key: given[key] for key in (*OPTIONS, "majority", "measure") if key in given}
        options.update(parts)
        return cls(seed=seed, **options)

    def suited_to(self, checked: Checked) -> "Recipe":
        """Strokes never cover most of a region, so in scribbles every labelled pixel counts."""
        return attrs.evolve(self, majority=0) if checked.void_share > SCRIBBLED else self

    @property
    def parts(self) -> list[Guarded]:
        """The six components, in the pipeline's order."""
        return [getattr(self, group) for group in STAGES]

    def describe(self) -> dict[str, Any]:
        """Every name and setting in force."""
        options = {"seed": self.seed, "mirror": self.mirror, "refit": bool(self.refit)}
        components = {component.group: described(component) for component in self.parts}
        return components | options | {"view": self.view}


def described(guarded: Guarded) -> dict[str, Any]:
    return {NAME: guarded.name} | settings(guarded.component)


@functools.cache
def _presets() -> dict[str, dict[str, Any]]:
    return {file.stem: yaml.safe_load(file.read_bytes()) for file in CONF.glob("preset/*.yaml")}


def read_preset(preset: Preset) -> dict[str, Any]:
    """A preset, by name or as a mapping. It takes any component that it omits from the paper's."""
    if isinstance(preset, str) and preset not in _presets():
        raise ConfigError(f"There is no preset '{preset}'. {suggestion(preset, _presets())}")
    own = _presets()[preset] if isinstance(preset, str) else dict(preset)
    return {group: _presets()["paper"][group] for group in STAGES} | own


def choose(group: str, choice: Any, default: Any = None, seed: int | None = None) -> Guarded:
    """Build one component. The default's parameters apply only if it is the one chosen."""
    if not (choice is None or isinstance(choice, str | Mapping)):
        return Guarded.of(group, choice)
    values, preset = _as_mapping(choice), _as_mapping(default)
    if values.get(NAME, preset.get(NAME)) == preset.get(NAME):
        values = preset | values
    name = str(values.pop(NAME, None))
    if seed is not None and "seed" in parameters(find(group, name).load()):
        values.setdefault("seed", seed)
    return Guarded(group, name, create(group, name, **values))


def _as_mapping(choice: str | Mapping[str, Any] | None) -> dict[str, Any]:
    return {NAME: choice} if isinstance(choice, str) else dict(choice or {})


def name_of(group: str, choice: Any, preset: Preset) -> str:
    """The name that `choose` would use, found without loading a plugin."""
    if not (choice is None or isinstance(choice, str | Mapping)):
        return Guarded.of(group, choice).name
    return (_as_mapping(read_preset(preset)[group]) | _as_mapping(choice)).get(NAME, "")
