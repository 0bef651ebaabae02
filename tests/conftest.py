import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
for library in ("OMP", "OPENBLAS"):
    os.environ[f"{library}_NUM_THREADS"] = "1"


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """No test touches the user's own cache or downloads."""
    os.environ["REGIONWISE_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["REGIONWISE_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def shared():
    """The folder with the real data sets, format samples and MPEG-7 reference outputs."""
    if not os.environ.get("REGIONWISE_SHARED"):
        pytest.skip("REGIONWISE_SHARED is not set")
    return Path(os.environ["REGIONWISE_SHARED"])


@pytest.fixture(scope="session")
def backbone():
    """Skips unless DINOv2's weights are cached or can be downloaded."""
    import core

    try:
        core.create("features", "dinov2").fit([])
    except core.DataError as error:
        pytest.skip(str(error))


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns its status and all that it printed."""
    from core.cli.main import run

    def command(*words):
        status = run([str(word) for word in words])
        printed = capsys.readouterr()
        return status, printed.out + printed.err

    return command


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Installs a one-module package, for this process and those that it starts."""
    from hydra.core.config_store import ConfigStore

    from core.components import registry

    site = tmp_path / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site))
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    modules = []

    def package(name, source, **entry_points):
        from importlib import invalidate_caches
        from textwrap import dedent

        (site / f"{name}.py").write_text(f"import attrs, core, numpy as np\n{dedent(source)}")
        info = site / f"{name}-1.2.dist-info"
        info.mkdir(exist_ok=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2\n")
        groups = (f"[regionwise.{group}]\n{line}\n" for group, line in entry_points.items())
        (info / "entry_points.txt").write_text("".join(groups))
        modules.append(name)
        invalidate_caches()
        registry.installed.cache_clear()
        return site / f"{name}.py"

    yield package
    for name in modules:
        sys.modules.pop(name, None)
    for group in registry.GROUPS:
        ConfigStore.instance().repo.pop(group, None)
    registry.installed.cache_clear()
