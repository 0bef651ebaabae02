"""Peers that learn from pixels alone: a small U-Net, and scikit-image's trainable segmentation."""

import itertools
import math
import time
from collections.abc import Sequence

import numpy as np
import torch
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from torch import nn
from torch.nn import functional

import core

_WIDTHS = (16, 32, 64, 96, 128)
_CROP, _BATCH = 128, 8


def _block(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        *(
            layer
            for width in (inputs, outputs)
            for layer in (
                nn.Conv2d(width, outputs, 3, padding=1, bias=False),
                nn.BatchNorm2d(outputs),
                nn.ReLU(inplace=True),
            )
        )
    )


class UNet(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(map(_block, (3, *_WIDTHS), _WIDTHS))
        self.up = nn.ModuleList(_block(a + b, a) for a, b in itertools.pairwise(_WIDTHS))
        self.head = nn.Conv2d(_WIDTHS[0], classes, 1)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        """(B, K, H, W) logits from (B, H, W, 3) bytes."""
        x, skips = pixels.permute(0, 3, 1, 2) / 64 - 2, []
        for block in self.down:
            skips.append(x := block(functional.max_pool2d(x, 2) if skips else x))
        for block, skip in zip(self.up[::-1], skips[-2::-1]):
            x = block(torch.cat([skip, functional.interpolate(x, skip.shape[2:])], 1))
        return self.head(x)

    @classmethod
    def trained(cls, samples: Sequence[core.Sample], classes: int, seconds: float) -> "UNet":
        """From random weights, on mirrored random crops, with the product's class weights."""
        torch.manual_seed(0)
        rng, network = np.random.default_rng(0), cls(classes).to(memory_format=torch.channels_last)
        pairs = [np.dstack([one.photo.pixels, one.truth.astype(np.uint8)]) for one in samples]
        counts = sum(np.bincount(pair[..., 3].ravel(), minlength=256) for pair in pairs)[:classes]
        costs = torch.tensor(counts.clip(1e-4 * counts.sum()) ** -0.3).float()
        optimiser, start = torch.optim.AdamW(network.parameters()), time.perf_counter()

        def crop(pair: np.ndarray) -> np.ndarray:
            top, left = rng.integers(np.subtract(pair.shape[:2], _CROP - 1))
            return pair[top : top + _CROP, left : left + _CROP][:, :: rng.choice([-1, 1])]

        while (done := (time.perf_counter() - start) / seconds) < 1:
            optimiser.param_groups[0]["lr"] = 3e-3 * min(20 * done, math.cos(done * math.pi / 2))
            batch = torch.tensor(
                np.array([crop(pairs[at]) for at in rng.choice(len(pairs), _BATCH)])
            )
            optimiser.zero_grad()
            logits, truth = network(batch[..., :3]), batch[..., 3].long()
            functional.cross_entropy(logits, truth, costs, ignore_index=255).backward()
            optimiser.step()
        return network.eval()

    @torch.inference_mode()
    def logits(self, photo: core.Photo) -> np.ndarray:
        return self(torch.tensor(photo.pixels)[None])[0].contiguous().numpy()


class Forest:
    """The features and the forest of scikit-image's example, with trees added until time is up."""

    def __init__(self, samples: Sequence[core.Sample], seconds: float) -> None:
        start, rng = time.perf_counter(), np.random.default_rng(0)
        ordered, parts = [samples[at] for at in rng.permutation(len(samples))], []
        for part in core.parallel_map(self._rows, ordered):
            parts.append(part)
            if time.perf_counter() - start > seconds / 2:
                break
        rows, labels = map(np.concatenate, zip(*parts))
        self.forest = RandomForestClassifier(
            0, max_depth=16, max_samples=min(1.0, 1e5 / len(rows)), n_jobs=-1, warm_start=True
        )
        while self.forest.n_estimators < 50 and time.perf_counter() - start < seconds:
            self.forest.n_estimators += 2
            self.forest.fit(rows, labels)
        self.forest.n_jobs = 1

    @staticmethod
    def _features(photo: core.Photo) -> np.ndarray:
        found = multiscale_basic_features(photo.pixels, sigma_min=1, sigma_max=16, channel_axis=-1)
        return found.reshape(-1, found.shape[2])

    def _rows(self, sample: core.Sample) -> tuple[np.ndarray, np.ndarray]:
        truth = sample.truth.ravel()
        chosen = np.random.default_rng(0).permutation(np.flatnonzero(truth >= 0))[:10_000]
        return self._features(sample.photo)[chosen], truth[chosen]

    def labels(self, photo: core.Photo) -> np.ndarray:
        return self.forest.predict(self._features(photo)).reshape(photo.shape)
