"""LogitBoost for each class (section III-B): Newton steps on the logistic loss, with trees."""

from functools import cached_property
from typing import Any, Self

import attrs
import numpy as np
from attrs.validators import ge, gt, le

import core

_BOOSTERS = 4  # the classes are split between this many boosters, which train in parallel


@attrs.define(kw_only=True, slots=False)
class LogitBoost:
    """Boosted regression trees, one against all, from xgboost."""

    rounds: int = attrs.field(default=160, validator=ge(1))
    depth: int = attrs.field(default=3, validator=ge(1))
    rate: float = attrs.field(default=0.12, validator=gt(0))
    columns: float = attrs.field(default=0.1, validator=[gt(0), le(1)])  # share that a tree sees
    seed: int = 0
    boosters: list[np.ndarray] = attrs.field(factory=list, init=False, repr=False)  # UBJSON bytes

    def fit(self, features: np.ndarray, labels: np.ndarray) -> Self:
        import xgboost

        settings = {
            "objective": "binary:logistic",
            "max_depth": self.depth,
            "eta": self.rate,
            "colsample_bytree": min(1.0, max(self.columns, 8 / features.shape[1])),
            "subsample": 0.7,
            "min_child_weight": 0.1,
            "max_bin": 32,
            "base_score": 1 / max(2, labels.max() + 1),
            "seed": self.seed,
            "seed_per_iteration": True,
            "nthread": 1,
        }

        def boost(classes: np.ndarray) -> np.ndarray:
            targets = (labels[:, None] == classes).astype(np.float32)
            data = xgboost.QuantileDMatrix(
                features, targets, max_bin=settings["max_bin"], nthread=1
            )
            booster = xgboost.train(settings, data, self.rounds)
            return np.frombuffer(booster.save_raw("ubj"), np.uint8)

        classes = np.arange(labels.max() + 1)
        groups = np.array_split(classes, min(_BOOSTERS, len(classes)))
        self.boosters = list(core.parallel_map(boost, groups, "logitboost"))
        vars(self).pop("_loaded", None)
        return self

    def scores(self, features: np.ndarray) -> np.ndarray:
        if not self.boosters:
            raise core.ModelError("logitboost is not fitted yet.")
        return np.column_stack([booster.inplace_predict(features) for booster in self._loaded])

    @cached_property
    def _loaded(self) -> list[Any]:
        import xgboost

        return [
            xgboost.Booster({"nthread": 1}, model_file=bytearray(raw.data)) for raw in self.boosters
        ]
