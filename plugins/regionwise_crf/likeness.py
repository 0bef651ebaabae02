"""What tokens add to context: the like places of a photo, and the kind of scene that it shows."""

from collections.abc import Sequence

import attrs
import numpy as np

import core

_AXES, _SAMPLES = 64, 6_000
_KEYS = 600  # tokens of a photo that the others are compared with
_SHARPNESS, _SCENE_SHARPNESS = 8.0, 12.0  # of the kernels on cosines


@attrs.frozen(eq=False)
class Likeness:
    axes: np.ndarray  # (C, A) the tokens' principal axes, with their scaling
    centre: np.ndarray  # (A,)
    scenes: np.ndarray  # (M, A) the mean token of each training photo, at length 1
    contents: np.ndarray  # (M, K) and the root of each class's share of it

    @classmethod
    def learn(cls, scenes: Sequence[core.LabelledScene]) -> "Likeness":
        def summary(index: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            scene = scenes[index]
            tokens, known = _table(scene).tokens, scene.truth[scene.truth >= 0]
            shares = np.bincount(known, minlength=scene.class_count) / len(known)
            sample = tokens[:: len(tokens) * len(scenes) // _SAMPLES + 1].astype(np.float32)
            return sample, tokens.mean(axis=0, dtype=np.float32), np.sqrt(shares)

        samples, means, contents = zip(*core.parallel_map(summary, range(len(scenes))))
        scaling = core.Scaling.learn(np.concatenate(samples))
        looks = scaling.apply(np.concatenate(samples))
        axes = np.linalg.eigh(looks.T @ looks)[1][:, -_AXES:] * scaling.factor[:, None]
        centre = scaling.mean @ axes
        return cls(axes, centre, _unit(means @ axes - centre), np.array(contents, np.float32))

    def channels(
        self, scene: core.Scene, usable: np.ndarray | slice
    ) -> list[tuple[str, np.ndarray]]:
        """Only the `usable` training photos count, so that none is predicted by its own truth."""
        table = _table(scene)
        blend, looks = table.blend / table.scale, table.tokens.astype(np.float32) @ self.axes
        looks -= self.centre
        alike = np.exp(_SCENE_SHARPNESS * self.scenes[usable] @ _unit(looks.mean(axis=0)))
        expected = alike @ self.contents[usable] / alike.sum()

        looks, keys = _unit(looks), slice(None, None, (len(looks) // _KEYS) | 1)
        beliefs = (blend.T @ scene.scores)[keys]
        votes = np.exp(_SHARPNESS * looks @ looks[keys].T) @ beliefs + np.float32(1e-9)
        votes = blend @ (votes / votes.sum(axis=1, keepdims=True))
        surest = (beliefs / beliefs.sum(axis=1, keepdims=True).clip(1e-9)) ** 4
        return [
            ("appearance", np.log(votes + np.float32(0.02))),
            ("scene", np.log(expected + np.float32(0.02))),
            ("scene", np.log(surest.mean(axis=0) + np.float32(0.002))),
        ]


def _table(scene: core.Scene) -> core.TokenFeatures:
    if not isinstance(scene.features, core.TokenFeatures):
        raise core.DataError("it was trained on token features, which this scene lacks.")
    return scene.features


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
