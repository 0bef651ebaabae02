"""Another model's output as an array, and the line that converts a file that is not read."""

from pathlib import Path
from typing import Any

import numpy as np

from core.errors import DataError
from core.io.text import reading

_MOST_BYTES = 8_000_000_000
_USUAL_NAMES = ("scores", "logits", "probabilities", "probs", "masks", "labels")
_LOADERS = {
    ".pt .pth": 'torch.load(path, map_location="cpu").detach().float().numpy()',
    ".safetensors": 'safetensors.torch.load_file(path)["NAME"].float().numpy()',
    ".pkl .pickle": "pickle.loads(path.read_bytes())",
    ".joblib": "joblib.load(path)",
    ".h5 .hdf5": 'h5py.File(path)["NAME"][()]',
    ".mat": 'scipy.io.loadmat(path)["NAME"]',
}
UNCONVERTED = {suffix: line for suffixes, line in _LOADERS.items() for suffix in suffixes.split()}


def refuse_unconverted(path: Path) -> None:
    """Raise `DataError` for a file that needs another library, or that runs code when opened."""
    if loader := UNCONVERTED.get(path.suffix.lower()):
        raise DataError(
            f"{path}: {path.suffix} files are not read. Convert each `path` to a .npy file with: "
            f'np.save(path.with_suffix(".npy"), {loader})'
        )


def load_array(source: Any) -> np.ndarray:
    """Return the array in a .npy or .npz file, or what `np.asarray` makes of any other value.

    A .npz file holds one array, or one of a usual name. Raises `DataError` for any other file.
    """
    if not isinstance(source, Path):
        return np.asarray(source)
    refuse_unconverted(source)
    with reading(source, "as a numpy array"):
        if source.suffix.lower() == ".npy":
            return np.load(source, mmap_mode="r")
        with np.load(source) as archive:
            names = [name for name in archive if len(archive) == 1 or name in _USUAL_NAMES]
            if len(names) != 1:
                raise ValueError(
                    f"it holds the arrays {', '.join(archive)}: keep one, or call one 'scores'"
                )
            if archive.zip.infolist()[list(archive).index(names[0])].file_size > _MOST_BYTES:
                raise ValueError("it is past the limit of 8 GB unpacked")
            return archive[names[0]]
