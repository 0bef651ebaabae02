"""The peers of the presets: a linear probe on DINOv2-small in torch, and DenseCRF after it."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn import functional

import core
from benchmarks.dense_crf import DenseCrf

_SIDE, _PATCH = 476, 14


@core.cached
def onnx_tokens(photo: core.Photo) -> np.ndarray:
    """The same tokens as transformers' to 0.002, and quicker: for accuracy, never for timing."""
    return core.create("features", "dinov2", side=_SIDE).tokens(photo.pixels).astype(np.float16)


class Probe:
    def __init__(self, samples: Sequence[core.Sample], classes: int) -> None:
        """Fit by cross-entropy against each token's share of each class."""
        tokens, shares = [], []
        for sample, grid in zip(
            samples, core.parallel_map(onnx_tokens, [sample.photo for sample in samples])
        ):
            one_hot = torch.from_numpy(sample.truth == np.arange(classes)[:, None, None]).float()
            shares.append(functional.adaptive_avg_pool2d(one_hot, grid.shape[:2]).flatten(1).T)
            tokens.append(torch.from_numpy(grid).flatten(0, 1))
        inputs, targets, steps = torch.cat(tokens), torch.cat(shares), 2_000
        torch.manual_seed(0)
        self.head = torch.nn.Linear(inputs.shape[1], classes)
        optimiser = torch.optim.AdamW(self.head.parameters())
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, total_steps=steps)
        for _ in range(steps):
            rows = torch.randint(len(inputs), (2048,))
            optimiser.zero_grad()
            functional.cross_entropy(self.head(inputs[rows].float()), targets[rows]).backward()
            optimiser.step()
            schedule.step()

    @cached_property
    def backbone(self) -> Any:
        from transformers import AutoModel

        return AutoModel.from_pretrained("facebook/dinov2-small").eval()

    @torch.inference_mode()
    def logits(self, tokens: Any, shape: tuple[int, ...]) -> torch.Tensor:
        coarse = self.head(torch.as_tensor(tokens).float()).permute(2, 0, 1)
        return functional.interpolate(coarse[None], shape, mode="bilinear")[0]

    @torch.inference_mode()
    def coarse_logits(self, photo: core.Photo) -> np.ndarray:
        """(K, rows, columns), one for each token."""
        return (
            self.head(torch.as_tensor(onnx_tokens(photo)).float()).permute(2, 0, 1).numpy().copy()
        )

    @torch.inference_mode()
    def file_to_mask(self, file: Path, out: Path, crf: bool) -> None:
        image = Image.open(file).convert("RGB")
        columns, rows = (round(side * _SIDE / max(image.size) / _PATCH) for side in image.size)
        resized = np.asarray(
            image.resize((columns * _PATCH, rows * _PATCH), Image.Resampling.BICUBIC)
        )
        values = np.float32((resized / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
        tokens = self.backbone(torch.from_numpy(values).permute(2, 0, 1)[None]).last_hidden_state
        logits = self.logits(tokens[0, 1:].reshape(rows, columns, -1), image.size[::-1])
        labels = (
            DenseCrf()(np.array(image), logits.numpy()) if crf else logits.numpy().argmax(axis=0)
        )
        Image.fromarray(labels.astype(np.uint8)).save(out / f"{file.stem}.png", compress_level=1)
