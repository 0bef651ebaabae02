"""Downloading and unpacking a public data set."""

import os
import tarfile
import tempfile
import zipfile
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

import platformdirs
import pooch
from filelock import FileLock

import core

_RETRIES = 2


def fetch(name: str, archives: Mapping[str, str]) -> Path:
    """Return the data set's folder, downloading `archives` (URL: MD5) into it on first use.

    The folder appears only once it is complete. Raises `DataError` if a download fails.
    """
    home = Path(os.environ.get("REGIONWISE_DATA") or platformdirs.user_data_path("regionwise"))
    folder, source = home / name, name
    if folder.is_dir():
        return folder
    try:
        home.mkdir(parents=True, exist_ok=True)
        with FileLock(home / f".{name}.lock"), tempfile.TemporaryDirectory(dir=home) as scratch:
            if folder.is_dir():  # another process finished while we waited for the lock
                return folder
            unpacked = Path(scratch, "unpacked")
            for source, checksum in archives.items():
                _unpack(_download(source, checksum, Path(scratch)), unpacked)
            unpacked.rename(folder)
    except (OSError, ValueError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise core.DataError(
            f"cannot download {source} ({error}). "
            "Unpack your own copy, and point to it with dataset.root=DIR."
        ) from error
    return folder


def _download(url: str, checksum: str, folder: Path) -> Path:
    name = url.rpartition("/")[2]
    registry = pooch.Pooch(
        folder,
        base_url="",
        registry={name: f"md5:{checksum}"},
        urls={name: url},
        retry_if_failed=_RETRIES,
    )
    # pooch flushes the file after every chunk, and its default chunk is only 1 KiB.
    downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=2**16, timeout=30)
    return Path(registry.fetch(name, downloader=downloader))


def _unpack(archive: Path, folder: Path) -> None:
    # Not pooch.Untar: on Python 3.11 it lets an archive write outside its folder.
    if not zipfile.is_zipfile(archive):
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")  # refuses links and paths that leave the folder
        return
    with zipfile.ZipFile(archive) as zipped:
        for member in map(PureWindowsPath, zipped.namelist()):
            if member.anchor or ".." in member.parts:
                raise ValueError(f"its member {member} would be written outside its folder")
        zipped.extractall(folder)
