"""An output folder that holds one whole run, and never loses a file of the user's.

A run writes into a hidden staging folder. Only when it succeeds do its files replace the previous
run's, which a manifest names. A file that the manifest lacks, or that was changed since, is the
user's and stays.
"""

import json
import shutil
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from core.errors import ConfigError
from core.runtime import digest, write_json

MANIFEST = ".regionwise.json"
MODEL = "model.regionwise"
_PRECIOUS = {"train": "a trained model", "predict": "predicted masks"}  # which no cache keeps
_STAGING = ".regionwise-partial"
_LAST = ("metrics.json", "summary.csv")  # their presence says that the rest is complete

Manifest = dict[str, list[str]]  # a relative path, and the digests that make it ours


def default_folder(task: str) -> Path:
    """A name under outputs/ that no other run is given."""
    return Path("outputs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{task}_{uuid.uuid4().hex[:6]}")


@contextmanager
def publishing(
    out: Path, task: str, planned: Iterable[str], inputs: Iterable[Path] = ()
) -> Iterator[Path]:
    """Yield the folder to write in. `planned` names files that the run is known to write."""
    planned, created = list(planned), not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / ".regionwise.lock", timeout=0)
        lock.acquire()
    except Timeout:
        raise ConfigError(f"Another run is writing to {out}. Choose another out=.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write to out={out}: {error.strerror}.") from error
    staging = out.absolute() / _STAGING
    try:
        earlier, listed = _manifest(out)
        ours = _unchanged(out, listed)
        if ours and earlier != task and earlier in _PRECIOUS:
            raise ConfigError(f"{out} holds {_PRECIOUS[earlier]}. Choose another out=.")
        _refuse_to_replace(out, [*planned, *listed], ours)
        replaced = {(out / name).resolve() for name in ours}
        if endangered := [file for file in inputs if replaced and file.resolve() in replaced]:
            raise ConfigError(
                f"This run would replace its input {endangered[0]}. Choose another out=."
            )
        shutil.rmtree(staging, ignore_errors=True)  # a killed run's
        staging.mkdir()
        yield staging
        _publish(staging, out, task)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        lock.release()
        if created and {file.name for file in out.iterdir()} <= {".regionwise.lock"}:
            shutil.rmtree(out, ignore_errors=True)


def _manifest(out: Path) -> tuple[str, Manifest]:
    """The task and the files of the run that the folder holds."""
    try:
        content = json.loads((out / MANIFEST).read_bytes())
        files = content["files"]
        return content["task"], {name: files[name] for name in files if _is_inside(Path(name))}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return "", {}


def _unchanged(out: Path, files: Manifest) -> Manifest:
    return {name: digests for name, digests in files.items() if digest(out / name) in digests}


def _is_inside(path: Path) -> bool:
    return not path.anchor and ".." not in path.parts


def _refuse_to_replace(out: Path, names: Iterable[str], ours: Manifest) -> None:
    for name in names:
        if name not in ours and ((out / name).exists() or (out / name).is_symlink()):
            raise ConfigError(
                f"{out / name} is not as an earlier run left it, so it will not be replaced. "
                "Move it, or choose another out=."
            )


def _publish(staging: Path, out: Path, task: str) -> None:
    files = [file for file in staging.rglob("*") if file.is_file()]
    new = {file.relative_to(staging).as_posix(): [digest(file)] for file in files}
    old = _unchanged(out, _manifest(out)[1])
    _refuse_to_replace(out, new, old)
    # If this is cut short, the next run must still know both sets of files as ours.
    both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
    write_json(out / MANIFEST, {"task": task, "files": both})
    for name in sorted(old, key=lambda name: name not in _LAST):
        if name != MODEL:  # replaced in one step, so that there is always a model
            (out / name).unlink()
    for folder in sorted({up for name in old for up in Path(name).parents[:-1]}, reverse=True):
        with suppress(OSError):  # it still holds a file of the user's
            (out / folder).rmdir()
    for name in sorted(new, key=lambda name: name in _LAST):
        (out / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(out / name)
    write_json(out / MANIFEST, {"task": task, "files": new})
