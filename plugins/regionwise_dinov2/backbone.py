"""Running the graph on a photo."""

import functools
import threading
from pathlib import Path
from typing import Any

import attrs
import cv2
import numpy as np
import onnxruntime
from safetensors.numpy import load_file

import core
from regionwise_dinov2 import PATCH
from regionwise_dinov2.attention import attend, windows
from regionwise_dinov2.graph import INPUTS, WIDTH, build

onnxruntime.disable_telemetry_events()

_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_BUILDING = threading.Lock()


def backbone(file: Path, layers: tuple[int, ...], precision: str, keys: int | None) -> "Backbone":
    with _BUILDING:  # threads that start together share one session
        modified = file.stat().st_mtime_ns
        return _backbone(file, modified, layers, precision, keys, core.available_cores())


@functools.lru_cache(maxsize=2)
def _backbone(
    file: Path,
    modified: int,
    layers: tuple[int, ...],
    precision: str,
    keys: int | None,
    threads: int,
) -> "Backbone":
    with core.reading(file, "weights of dinov2-small"):
        weights = load_file(file)
        positions = weights["embeddings.position_embeddings"][0, 1:].reshape(37, 37, WIDTH)
        models = list(build(weights, layers, precision == "int8", attends=not keys))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    parts = [
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]) for model in models
    ]
    return Backbone(parts, positions, layers, keys)


@attrs.frozen(eq=False)
class Backbone:
    _parts: list[Any]
    _positions: np.ndarray
    _layers: tuple[int, ...]
    _keys: int | None

    def run(self, pixels: np.ndarray, rows: int, columns: int, scale: float) -> np.ndarray:
        method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        resized = cv2.resize(pixels, (columns * PATCH, rows * PATCH), interpolation=method)
        patches = resized.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        patches = (np.ascontiguousarray(patches, np.float32) - _MEAN) / _DEVIATION
        pair = patches, self._interpolated(rows, columns)
        inputs, found = [array.reshape(1, rows * columns, -1) for array in pair], []
        for layer, part in enumerate(self._parts[:-1]):
            *outputs, tokens, signals = part.run(None, dict(zip(INPUTS, inputs)))
            found += outputs
            inputs = [tokens, attend(signals[0], windows(rows, columns, self._keys, layer))[None]]
        found += self._parts[-1].run(None, dict(zip(INPUTS, inputs)))
        by_layer = dict(zip(sorted(set(self._layers)), found))
        joined = np.hstack([by_layer[layer][0, 1:] for layer in self._layers])
        return joined.reshape(rows, columns, -1)

    def _interpolated(self, rows: int, columns: int) -> np.ndarray:
        """Interpolation is linear, so resizing an identity gives its matrix for each axis."""
        identity = np.eye(len(self._positions), dtype=np.float32)
        down, across = (
            cv2.resize(identity, (len(identity), size), interpolation=cv2.INTER_CUBIC)
            for size in (rows, columns)
        )
        return across @ np.tensordot(down, self._positions, 1)
