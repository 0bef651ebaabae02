"""A composed config, as checked and typed values."""

import json
from pathlib import Path
from typing import Any, Literal

import attrs
from attrs.validators import ge, gt, optional

from core.components import registry
from core.components.parameters import build
from core.pipeline.recipe import Recipe


@attrs.frozen(kw_only=True)
class Settings:
    """conf/config.yaml has the defaults, and docs/command-line.md the meanings."""

    preset: dict[str, Any]
    dataset: dict[str, Any]
    segmenter: dict[str, Any] | None = None
    features: dict[str, Any] | None = None
    classifier: dict[str, Any] | None = None
    relations: dict[str, Any] | None = None
    refiner: dict[str, Any] | None = None

    out: Path | None
    seed: int = attrs.field(validator=ge(0))
    jobs: int | None
    cache: str | None
    cache_gb: float = attrs.field(validator=gt(0))
    cluster: str | None

    split: Literal["paper", "official"] | None
    train_images: int | None = attrs.field(validator=optional(ge(2)))
    mirror: bool | None
    refit: bool | None
    attachments: dict[str, Path]
    table: bool | None

    repeats: int = attrs.field(validator=ge(1))
    feature_sets: list[str] | None
    classifiers: list[str] | None
    refiners: list[str] | None
    controls: bool
    combine: list[Path]

    model: Path | None
    input: Path | None
    overlays: bool
    coco: bool

    @classmethod
    def read(cls, config: dict[str, Any]) -> "Settings":
        return build(cls, config, "regionwise")

    @property
    def choices(self) -> dict[str, Any]:
        """The user's part of a recipe."""
        return {key: getattr(self, key) for key in (*registry.STAGES, "mirror", "refit")}

    def describe(self, recipe: Recipe | None = None) -> dict[str, Any]:
        """As JSON values, with a recipe's every setting in place of the user's choices."""
        described = attrs.asdict(self) | (recipe.describe() if recipe else {})
        return json.loads(json.dumps(described, default=str))
