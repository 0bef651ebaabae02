"""The rules of the layout, and the docs' examples."""

import ast
import re
import shlex
import subprocess
import sys

import pytest

import core
from helpers import REPOSITORY, export_demo

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])


def imports(folder):
    for file in folder.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_core_imports_no_plugin_and_keeps_hydra_at_the_edge():
    assert not [name for name in imports(REPOSITORY / "core") if name.startswith("regionwise_")]
    for package in (REPOSITORY / "core").iterdir():
        assert package.name == "cli" or not [
            name for name in imports(package) if name.startswith(("hydra", "omegaconf"))
        ]


@pytest.mark.parametrize(
    "plugin", sorted(folder.name for folder in (REPOSITORY / "plugins").glob("regionwise_*"))
)
def test_a_plugin_imports_only_the_public_api(plugin):
    for name in imports(REPOSITORY / "plugins" / plugin):
        assert not name.startswith("core.")
        assert not name.startswith("regionwise_") or name.split(".")[0] == plugin


def test_the_reference_names_the_whole_public_api():
    reference = (REPOSITORY / "docs/api.md").read_text()
    assert [name for name in core.__all__ if not re.search(rf"`{name}\b", reference)] == []


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_the_python_examples_run(page, tmp_path):
    export_demo("photos")
    (tmp_path / "example.py").write_text("\n".join(blocks(page, "python")))
    done = subprocess.run([sys.executable, "example.py"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_compose_and_the_links_lead_somewhere(cli, install, page):
    install(
        "potts",
        (REPOSITORY / "examples/potts/regionwise_potts.py").read_text(),
        refiner="potts = potts:Potts",
    )
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        program, *words = shlex.split(line, comments=True) or [""]
        if program == "regionwise" and "-m" not in words:
            status, text = cli(*words, "--cfg", "job")
            assert status == 0, text
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / link).exists(), link


def test_an_uninstalled_checkout_says_what_to_do():
    done = subprocess.run(
        [sys.executable, "-S", "-m", "core.run"], cwd=REPOSITORY, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "pip install" in done.stderr and "Traceback" not in done.stderr


def test_core_names_no_plugin():
    groups = ("segmenter", "features", "classifier", "relations", "refiner")
    names = {name for group in groups for name in core.names(group)} - {"given"}  # also a preset
    for file in (REPOSITORY / "core").rglob("*.py"):
        texts = {
            node.value
            for node in ast.walk(ast.parse(file.read_text()))
            if isinstance(node, ast.Constant)
        }
        assert not texts & names, file
