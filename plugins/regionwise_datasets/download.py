"""Fetching a public data set once."""

import hashlib
import os
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path, PureWindowsPath

import platformdirs
from filelock import FileLock
from tqdm import tqdm

import core


def fetch(name: str, archives: Mapping[str, str]) -> Path:
    """The folder into which these archives (address: MD5) are unpacked. It is whole or absent."""
    home = Path(os.environ.get("REGIONWISE_DATA") or platformdirs.user_data_path("regionwise"))
    folder, address = home / name, ""
    if folder.is_dir():
        return folder
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / f".{name}.lock"), tempfile.TemporaryDirectory(dir=home) as scratch:
            for address, checksum in archives.items() if not folder.is_dir() else ():
                _download(address, checksum, Path(scratch, "archive"))
                _unpack(Path(scratch, "archive"), Path(scratch, name))
            if not folder.is_dir():
                Path(scratch, name).rename(folder)
    except (OSError, ValueError, HTTPException, tarfile.TarError, zipfile.BadZipFile) as error:
        raise core.DataError(
            f"cannot download {address} ({error}). "
            "Unpack your own copy, and point to it with dataset.root=DIR."
        ) from error
    return folder


def _download(address: str, checksum: str, path: Path) -> None:
    with urllib.request.urlopen(address, timeout=30) as response, path.open("w+b") as file:
        size = int(response.headers.get("Content-Length", 0)) or None
        with tqdm.wrapattr(response, "read", size, desc="downloading", delay=1) as source:
            shutil.copyfileobj(source, file)
        file.seek(0)
        found = hashlib.file_digest(file, "md5").hexdigest()
    if found != checksum:
        raise ValueError(f"its MD5 checksum is {found}, not {checksum}")


def _unpack(archive: Path, folder: Path) -> None:
    if not zipfile.is_zipfile(archive):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")  # refuses links and paths that leave the folder
        return
    with zipfile.ZipFile(archive) as zipped:
        for member in map(PureWindowsPath, zipped.namelist()):
            if member.anchor or ".." in member.parts:
                raise ValueError(f"its member {member} would be written outside its folder")
        zipped.extractall(folder)
