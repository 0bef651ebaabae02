"""Sweeps, studies and their reports."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import core
from helpers import SMALL, export_demo, process, read_csv, read_json, write

HOSTILE = '<img src=x onerror="document.title=1">$\\_&|'


def accuracies(out):
    return [
        (row["refiner"], row["seed"], row["refined_region_accuracy"])
        for row in read_csv(f"{out}/summary.csv")
    ]


def test_a_sweep_ends_in_one_table_and_a_failed_job_is_a_row(cli):
    status, text = cli("-m", "refiner=bip,ga", "refiner.nodes=5,50", "out=sweep", *SMALL)
    rows = read_csv("sweep/summary.csv")
    assert status == 1
    assert [(row["status"], row["refiner.nodes"]) for row in rows] == [
        ("ok", "5"),
        ("ok", "50"),
        ("failed", "5"),
        ("failed", "50"),
    ]
    assert "no parameter 'nodes'" in rows[2]["reason"]
    assert text.count("95% interval") == 1
    assert (
        float(rows[0]["refined_region_accuracy"])
        == read_json("sweep/0/metrics.json")["refined"]["region_accuracy"]
    )
    assert "2 of 4 runs failed" in Path("sweep/report.html").read_text()


@pytest.mark.parametrize("launcher", ["joblib", "submitit_local"])
def test_launchers_run_a_plugin_and_give_the_same_results(cli, install, launcher):
    pytest.importorskip(f"hydra_plugins.hydra_{launcher.split('_')[0]}_launcher")
    source = "import regionwise_ebm as ebm\n@attrs.define\nclass Mine(ebm.EnergyBasedModel): ..."
    install("my_pack", source, refiner="mine = my_pack:Mine")
    words = ["-m", "refiner=mine,ga", *SMALL]
    done = process(*words, f"hydra/launcher={launcher}", "out=launched", "cache=fresh")
    assert done.returncode == 0, done.stderr
    cli(*words, "out=plain")
    assert accuracies("launched") == accuracies("plain")


def test_a_study_equals_a_sweep_and_writes_every_analysis(cli):
    status, text = cli(
        "study",
        "features=[mpeg7]",
        "classifiers=[svm]",
        "refiners=[ga,bip]",
        "repeats=2",
        "out=study",
        *SMALL,
    )
    assert status == 0 and "gain without directions" in text
    cli("-m", "seed=0,1", "refiner=ga,bip", "out=sweep", *SMALL)
    assert accuracies("study") == accuracies("sweep")
    for table in ("table3", "table4", "table5", "table6", "table7"):
        assert {file.suffix for file in Path("study/tables").glob(f"{table}*")} == {
            ".csv",
            ".md",
            ".tex",
        }
    assert {file.name.split("_")[0] for file in Path("study/figures").glob("*.pdf")} == {
        "fig4",
        "fig5",
        "fig11",
        "fig12",
    }

    row = read_csv("study/summary.csv")[0]
    for control, word in [("no_directions", "relations=none"), ("both_sets", "refit=true")]:
        cli(word, "out=control", *SMALL)
        side = "refined" if control == "no_directions" else "visual"
        assert (
            float(row[f"{control}_region_accuracy"])
            == read_json("control/metrics.json")[side]["region_accuracy"]
        )


def test_studies_combine_and_msrc_gets_the_papers_figures(cli):
    export_demo("msrc")
    words = ["study", "features=mpeg7", "classifier=svm", "refiner=ga", "controls=false"]
    cli(*words, "out=one", *SMALL)
    cli(*words, "out=two", "dataset=folder", "dataset.root=msrc")
    assert cli("study", "combine=[one,two]", "out=both")[0] == 0
    rows = read_csv("both/tables/table4_accuracy.csv")
    assert [(row["dataset"], row["paper: ga"]) for row in rows] == [("demo", ""), ("msrc", "47.88")]


def test_tables_keep_names_as_text(tmp_path):
    table = core.Table("t", "T", ["name", "value"], [[HOSTILE, -1.0], ["=1+1", float("nan")]])
    table.write(tmp_path)
    assert [list(row.values()) for row in read_csv("t.csv")] == [[HOSTILE, "-1.0"], ["'=1+1", ""]]
    assert r"\$\textbackslash{}\_\&\textbar{}" in table.latex()
    assert r"\<img" in table.markdown()


@pytest.mark.parametrize("task", ["evaluate", "study", "check"])
def test_the_report_in_a_browser(cli, tmp_path, task):
    samples = export_demo("set", 40)
    write("set/names.json", [f"{kind.name} {HOSTILE}" for kind in samples.classes])
    for folder in ("images", "masks"):
        for file in Path("set", folder).iterdir():
            file.rename(file.with_stem(f"{file.stem}<script>"))
    words = [
        "dataset=folder",
        "dataset.root=set",
        "dataset.classes=names.json",
    ]
    words += [] if task == "check" else ["features=mpeg7", "classifier=svm", "refiner=ga"]
    status, text = cli(task, *words, "out=run")
    assert status == 0 and "warning" not in text
    page = Path("run/report.html").read_text()
    assert all(link.startswith("data:") for link in re.findall(r'(?:src|href)="([^"]*)"', page))
    assert task == "check" or "driven by region" in page

    browser = shutil.which("chromium") or pytest.skip("chromium is not installed")
    flags = [
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--dump-dom",
    ]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *flags,
        f"--user-data-dir={tmp_path}/profile",
        (tmp_path / "run/report.html").as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
    assert re.search(r"<body>\s*<h1[^>]*>[^<]*(ontext|ready)", dom)
    assert "sky &lt;img src=x" in dom
    assert '<img src="x"' not in dom and "<script" not in dom
