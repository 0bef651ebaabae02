"""Running the graph on a photo."""

import functools
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import onnxruntime
from safetensors.numpy import load_file

import core
from regionwise_dinov2 import PATCH
from regionwise_dinov2.graph import WIDTH, build

onnxruntime.disable_telemetry_events()

_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)[:, None, None]
_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)[:, None, None]
_BUILDING = threading.Lock()


def backbone(file: Path, layers: tuple[int, ...], precision: str) -> "Backbone":
    with _BUILDING:  # threads that start together share one session
        return _backbone(file, file.stat().st_mtime_ns, layers, precision, core.available_cores())


@functools.lru_cache(maxsize=2)
def _backbone(
    file: Path, modified: int, layers: tuple[int, ...], precision: str, threads: int
) -> "Backbone":
    with core.reading(file, "weights of dinov2-small"):
        weights = load_file(file)
        positions = weights["embeddings.position_embeddings"][0, 1:].reshape(37, 37, WIDTH)
        model = build(weights, layers, precision == "int8")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 3
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return Backbone(
        onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"]), positions
    )


class Backbone:
    def __init__(self, session: Any, positions: np.ndarray) -> None:
        self._session, self._positions = session, positions

    def run(self, pixels: np.ndarray, rows: int, columns: int, scale: float) -> np.ndarray:
        method = cv2.INTER_CUBIC if scale > 1 else cv2.INTER_AREA
        resized = cv2.resize(pixels, (columns * PATCH, rows * PATCH), interpolation=method)
        patches = resized.reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        patches = (np.ascontiguousarray(patches, np.float32) - _MEAN) / _DEVIATION
        inputs = {"patches": patches, "positions": self._interpolated(rows, columns)}
        (tokens,) = self._session.run(
            None, {name: array.reshape(1, rows * columns, -1) for name, array in inputs.items()}
        )
        return tokens[0, 1:].reshape(rows, columns, -1)

    def _interpolated(self, rows: int, columns: int) -> np.ndarray:
        """Interpolation is linear, so resizing an identity gives its matrix for each axis."""
        identity = np.eye(len(self._positions), dtype=np.float32)
        down, across = (
            cv2.resize(identity, (len(identity), size), interpolation=cv2.INTER_CUBIC)
            for size in (rows, columns)
        )
        return across @ np.tensordot(down, self._positions, 1)
