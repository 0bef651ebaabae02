"""The container of stored models and studies: a zip of one JSON document and .npy arrays."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from core.errors import ModelError
from core.limits import MAX_MODEL_BYTES
from core.runtime import Arrays, atomic

_TOO_LARGE = f"is past the limit of {MAX_MODEL_BYTES // 1024**3} GB unpacked."


def write_archive(
    path: Path, kind: str, version: int, content: dict[str, Any], arrays: Arrays
) -> None:
    if sum(array.nbytes for array in arrays.values()) > MAX_MODEL_BYTES:
        raise ModelError(f"{path}: this {kind} {_TOO_LARGE}")
    with atomic(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        document = json.dumps({"format_version": version} | content, indent=1)
        archive.writestr(_member(f"{kind}.json"), document)
        for name, array in arrays.items():
            with archive.open(_member(f"arrays/{name}.npy"), "w") as file:
                np.lib.format.write_array(file, array, (1, 0), allow_pickle=False)


def read_archive(path: Path, kind: str, version: int) -> tuple[dict[str, Any], Arrays]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_MODEL_BYTES:
                raise ModelError(f"{path} {_TOO_LARGE}")
            content = json.loads(archive.read(f"{kind}.json"))
            if content["format_version"] > version:
                raise ModelError(
                    f"{path} has format {content['format_version']}, newer than this regionwise "
                    f"reads ({version}). Upgrade regionwise."
                )
            names = [name for name in archive.namelist() if name.endswith(".npy")]
            return content, {Path(name).stem: _read_array(archive, name) for name in names}
    except ModelError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelError(f"{path}: {error.strerror}.") from error
    except Exception as error:  # zipfile, zlib, json and numpy each have their own
        raise ModelError(
            f"{path} is truncated, damaged or not a regionwise {kind} ({error})."
        ) from error


def _member(name: str) -> zipfile.ZipInfo:
    """A fixed date, so that equal content gives equal bytes."""
    member = zipfile.ZipInfo(name)
    member.compress_type, member.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
    return member


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    member = archive.getinfo(name)
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize > member.file_size:  # numpy would allocate it first
            raise ValueError(f"{name} claims more data than it holds")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)
