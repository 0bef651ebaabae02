"""Finding the official weights."""

import functools
import hashlib
from pathlib import Path

import core

_REPOSITORY, _FILE = "facebook/dinov2-small", "model.safetensors"


def locate(folder: Path | None, revision: str, expected: str | None) -> Path:
    """A saved model may name a folder on another computer; then the hub's copy serves, if equal."""
    if folder and (folder.exists() or not expected):
        file = folder if folder.is_file() else folder / _FILE
        if not file.is_file():
            raise core.DataError(f"features.weights: {file} does not exist.")
    else:
        file = _from_hub(revision)
    if expected and checksum(file) != expected:
        raise core.ModelError(f"{file} is not the backbone that this model was trained with.")
    return file


def checksum(file: Path) -> str:
    return _sha256(file, file.stat().st_mtime_ns)


@functools.cache
def _sha256(file: Path, modified: int) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


@functools.cache
def _from_hub(revision: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(_REPOSITORY, _FILE, revision=revision))
    except Exception as error:  # the hub client, its HTTP library and the disk each have their own
        raise core.DataError(
            f"cannot download {_REPOSITORY} ({type(error).__name__}). "
            f"Put its {_FILE} in a folder and set features.weights=DIR, or use preset=paper."
        ) from error
