"""An output folder that holds one run's results, and never loses a file of the user's.

A run writes into a hidden staging folder. Only when it succeeds do its files replace the previous
run's, which a manifest names. A file that the manifest lacks, or that was changed since, is the
user's and stays. Results that no cache keeps are placed one by one instead, and a journal adds
them to the manifest, so that they outlast a run that is killed.
"""

import json
import os
import shutil
import time
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import attrs
from filelock import FileLock, Timeout

from core.errors import ConfigError
from core.runtime import temporary, write_json
from core.runtime.digests import manifest_digest

MANIFEST = ".regionwise.json"
MODEL = "model.regionwise"
_JOURNAL = ".regionwise.journal"
_LOCK = ".regionwise.lock"
_STAGING = ".regionwise-partial"
# Results that no cache keeps.
_PRECIOUS = {"train": "a trained model", "predict": "predicted masks", "refine": "refined masks"}
_LAST = ("metrics.json", "summary.csv")  # their presence says that the rest is complete

Manifest = dict[str, list[str]]  # a relative path, and the digests that make it ours


def default_folder(task: str) -> Path:
    """A name under outputs/ that no other run is given."""
    return Path("outputs", f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{task}_{uuid.uuid4().hex[:6]}")


@attrs.define
class OutputFolder:
    path: Path
    task: str
    ours: Manifest  # the files that runs wrote, and that nobody has changed
    kept: set[str] = attrs.Factory(set)  # those that stay when this run succeeds
    _journaling: bool = False

    @property
    def staging(self) -> Path:
        return self.path.absolute() / _STAGING

    def place(self, name: str, data: bytes) -> str:
        """Put a file in its final place now, and return its digest."""
        self.require_replaceable([name])
        if not self._journaling:
            self._write_manifest(self.ours)
            self._journaling = True
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        with temporary(self.staging / uuid.uuid4().hex) as new:  # where a kill leaves no litter
            new.write_bytes(data)
            digests = [manifest_digest(new), *self.ours.get(name, [])]
            with (self.path / _JOURNAL).open("a") as journal:
                journal.write(f"\n{json.dumps({name: digests})}")
            new.replace(self.path / name)
        self.ours[name] = digests[:1]
        self.kept.add(name)
        return digests[0]

    def require_replaceable(self, names: Iterable[str]) -> None:
        for name in names:
            file = self.path / name
            present = file.exists() or file.is_symlink()
            if present and manifest_digest(file) not in self.ours.get(name, ()):
                raise ConfigError(
                    f"{file} is not as an earlier run left it, so it will not be replaced. "
                    "Move it, or choose another out=."
                )

    def publish(self) -> None:
        """Replace the previous run's files with the staged ones."""
        files = [file for file in self.staging.rglob("*") if file.is_file()]
        new = {file.relative_to(self.staging).as_posix(): [manifest_digest(file)] for file in files}
        self.require_replaceable(new)
        old = _unchanged(self.path, self.ours)
        # If this is cut short, the next run must still know both sets of files as ours.
        self._write_manifest({name: old.get(name, []) + new.get(name, []) for name in old | new})
        outdated = old.keys() - self.kept - ({MODEL} & new.keys())  # a model is swapped in one step
        for name in sorted(outdated, key=lambda name: name not in _LAST):
            (self.path / name).unlink()
        for folder in sorted({up for name in old for up in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # it still holds a file
                (self.path / folder).rmdir()
        for name in sorted(new, key=lambda name: name in _LAST):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            (self.staging / name).replace(self.path / name)
        self._write_manifest({name: old[name] for name in self.kept & old.keys()} | new)

    def _write_manifest(self, files: Manifest) -> None:
        write_json(self.path / MANIFEST, {"task": self.task, "files": files})
        (self.path / _JOURNAL).unlink(missing_ok=True)


@contextmanager
def publishing(
    out: Path,
    task: str,
    planned: Iterable[str],
    inputs: Iterable[Path] = (),
    given_up: Collection[str] = (),
) -> Iterator[OutputFolder]:
    """Hold the folder for one run. `planned` names files that the run is known to write.

    An earlier run's files that are `given_up` stay, as the user's.
    """
    created = not out.exists()
    try:
        out.mkdir(parents=True, exist_ok=True)
        lock = FileLock(out / _LOCK, timeout=0)
        lock.acquire()
    except Timeout:
        raise ConfigError(f"Another run is writing to {out}. Choose another out=.") from None
    except OSError as error:
        raise ConfigError(f"Cannot write to out={out}: {error.strerror}.") from error
    try:
        earlier, listed = _manifest(out)
        listed = {name: listed[name] for name in listed if name not in given_up}
        folder = OutputFolder(out, task, _unchanged(out, listed))
        if folder.ours and earlier != task and earlier in _PRECIOUS:
            raise ConfigError(f"{out} holds {_PRECIOUS[earlier]}. Choose another out=.")
        folder.require_replaceable([*planned, *listed])
        replaced = {os.path.realpath(out / name) for name in folder.ours}
        if endangered := [
            file for file in inputs if replaced and os.path.realpath(file) in replaced
        ]:
            raise ConfigError(
                f"This run would replace its input {endangered[0]}. Choose another out=."
            )
        shutil.rmtree(folder.staging, ignore_errors=True)  # a killed run's
        with temporary(folder.staging):
            folder.staging.mkdir()
            yield folder
            folder.publish()
    finally:
        lock.release()
        if created and {file.name for file in out.iterdir()} <= {_LOCK}:
            shutil.rmtree(out, ignore_errors=True)


def _manifest(out: Path) -> tuple[str, Manifest]:
    """The task and the files of the run that the folder holds."""
    try:
        content = json.loads((out / MANIFEST).read_bytes())
        files, journal = content["files"], out / _JOURNAL
        for line in journal.read_bytes().splitlines() if journal.exists() else []:
            with suppress(ValueError):  # a line that was cut short
                files |= json.loads(line)
        return content["task"], {name: files[name] for name in files if _is_inside(Path(name))}
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return "", {}


def _unchanged(out: Path, files: Manifest) -> Manifest:
    found = {name: manifest_digest(out / name) for name in files}
    return {name: [found[name]] for name, digests in files.items() if found[name] in digests}


def _is_inside(path: Path) -> bool:
    return not path.anchor and ".." not in path.parts
