"""Each pixel's colour and texture, as planes: 3 of CIE Lab, then 18 of texture."""

import cv2
import numpy as np

COLOURS = 3


def to_lab(rgb: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab)


def planes(lab: np.ndarray, window: int) -> np.ndarray:
    """Return (21, H, W). Texture is the local deviation of two levels of undecimated Haar bands."""
    low = colour = np.ascontiguousarray(lab.transpose(2, 0, 1))
    bands = []
    for step in (1, 2):
        row_low, row_high = _haar(low, step, axis=2)
        low, low_high = _haar(row_low, step, axis=1)
        bands += [low_high, *_haar(row_high, step, axis=1)]
    details = np.concatenate(bands)
    variance = moving_average(details * details, window) - moving_average(details, window) ** 2
    return np.concatenate([colour, np.sqrt(np.maximum(variance, 0))])


def _haar(image: np.ndarray, step: int, axis: int) -> tuple[np.ndarray, np.ndarray]:
    before = image.take(np.maximum(np.arange(image.shape[axis]) - step, 0), axis)
    high = (image - before) / 2
    return image - high, high


def moving_average(stack: np.ndarray, window: int) -> np.ndarray:
    size = (window, window)
    return np.stack([cv2.blur(plane, size, borderType=cv2.BORDER_REPLICATE) for plane in stack])


def flatten_texture(stack: np.ndarray, window: int, share: float, floor: float) -> None:
    """The conditional filter: smooth the colour, in place, only where texture is strong."""
    strength = np.sqrt(np.einsum("fyx,fyx->yx", stack[COLOURS:], stack[COLOURS:]))
    strong = strength >= max(share * strength.max(), floor)
    np.copyto(stack[:COLOURS], moving_average(stack[:COLOURS], window), where=strong)


def block_means(stack: np.ndarray, block: int) -> np.ndarray:
    size = (max(1, stack.shape[2] // block), max(1, stack.shape[1] // block))
    return np.stack([cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in stack])
