"""What a third party gets for one entry point."""

import json
from pathlib import Path

import numpy as np
import pytest

import core
from core.testing import scenes
from helpers import REPOSITORY, SMALL, demo, process, read_csv, read_json, write

MINE = '''
@attrs.define
class Mine:
    """Labels everything alike."""
    alpha: float = 0.5
    label: np.ndarray = attrs.field(init=False)

    def fit(self, context, tuning):
        self.label = np.array([0])
        return self

    def refine(self, scene):
        return core.Labelling(self.label.repeat(len(scene.regions)))
'''


def refined(out):
    return {row["refined"] for row in read_csv(f"{out}/regions.csv")}


def test_one_entry_point_is_enough(cli, install):
    install("my_pack", MINE, refiner="mine = my_pack:Mine")
    assert "mine" in cli("--help")[1]
    assert (
        "mine  (my_pack 1.2)\n      Labels everything alike.\n      alpha=0.5" in cli("plugins")[1]
    )
    assert "refiner.alpha must be float" in cli("refiner=mine", "refiner.alpha=x")[1]
    assert (
        cli("train", "preset=paper", "refiner=mine", "refiner.alpha=0.3", "out=run", *SMALL)[0] == 0
    )
    assert read_json("run/metrics.json")["config"]["refiner"] == {"_name_": "mine", "alpha": 0.3}
    assert not core.load("run/model.regionwise").predict(demo(1).samples()[0].photo).any()
    cli("-m", "refiner=glob(*)", "out=sweep", *SMALL)
    assert [row["refiner"] for row in read_csv("sweep/summary.csv")] == core.names("refiner")
    cli("study", "features=mpeg7", "classifier=svm", "controls=false", "out=study", *SMALL)
    assert "<b>mine</b>" in Path("study/report.html").read_text()


def test_all_six_kinds_at_once(cli, install):
    source = (
        MINE
        + """
from sklearn.naive_bayes import GaussianNB

@attrs.define
class Data:
    def samples(self):
        truth = np.repeat([0, 2], 4)[:, None].repeat(8, 1)
        photos = [np.uint8(np.dstack([truth * 100 + i] * 3)) for i in range(8)]
        return core.Samples([core.Sample(rgb, truth) for rgb in photos], ["top", "never", "bottom"])

@attrs.define
class Rows:
    def segment(self, photo):
        return core.Regions(np.indices(photo.shape)[0])

@attrs.define
class Grey:
    def extract(self, photo, regions):
        return photo.pixels[:, 0]

@attrs.define
class Bayes:
    model: GaussianNB = attrs.field(init=False, factory=GaussianNB)
    def fit(self, features, labels):
        self.model.fit(features, labels)
    def scores(self, features):
        return self.model.predict_proba(features)

@attrs.define
class Next:
    def relate(self, regions):
        return core.Relations(regions.borders[0], np.ones((14, 1)), ["next to"])
"""
    )
    kinds = {
        "dataset": "Data",
        "segmenter": "Rows",
        "features": "Grey",
        "classifier": "Bayes",
        "relations": "Next",
        "refiner": "Mine",
    }
    install(
        "six_kinds", source, **{group: f"mine = six_kinds:{cls}" for group, cls in kinds.items()}
    )
    words = [f"{group}=mine" for group in kinds]
    status, text = cli(*words, "out=run")
    assert status == 0 and "warning" not in text
    assert (
        read_json("run/metrics.json")["visual"]["region_accuracy"] == 1
    )  # despite the dropped column
    assert "Bayes.model is a GaussianNB" in cli("train", "preset=paper", *words)[1]


def test_editing_a_plugin_or_its_helper_never_serves_stale_results(install):
    file = install(
        "my_pack",
        "from helpers_of_mine import my_helper\n" + MINE.replace("[0]", "[0 + my_helper.STEP]"),
        refiner="mine = my_pack:Mine",
    )
    helper, seen = write(file.parent / "helpers_of_mine/my_helper.py", "STEP = 0"), []
    for edited, old, new in [(file, "", ""), (file, "[0 +", "[1 +"), (helper, "0", "1")]:
        edited.write_text(edited.read_text().replace(old, new))
        process("refiner=mine", "out=run", *SMALL, check=True)
        seen.append(refined("run"))
    assert seen == [{"sky"}, {"sea"}, {"sand"}]


def test_a_broken_plugin_stops_only_its_own_runs(cli, install):
    install(
        "bad_pack", "import not_installed", refiner="bad = bad_pack:Bad", hooks="bad = bad_pack"
    )
    assert cli("plugins")[1].count("BROKEN") == 2
    assert cli(*SMALL)[0] == 0
    assert "bad_pack, cannot load: ModuleNotFoundError" in cli("refiner=bad")[1]
    for words in (
        ["-m", "refiner=bad,ga"],
        ["study", "features=mpeg7", "classifier=svm", "refiners=[bad,ga]"],
    ):
        assert cli(*words, "out=run", *SMALL)[0] == 1
        assert [row["status"] for row in read_csv("run/summary.csv")] == ["failed", "ok"]


def test_two_plugins_with_one_name_are_both_named(cli, install):
    for package in ("first_pack", "second_pack"):
        install(package, MINE, refiner=f"mine = {package}:Mine")
    status, text = cli("refiner=mine")
    assert status == 1 and "first_pack" in text and "second_pack" in text


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ("np.array([0, 0])", "shape"),
        ("np.array([np.nan])", "NaN"),
        ("1 / 0", "ZeroDivisionError"),
        ("__import__('sys').exit()", "SystemExit"),
    ],
)
def test_a_wrong_result_names_the_plugin(cli, install, labels, cause):
    install("my_pack", MINE.replace("np.array([0])", labels), refiner="mine = my_pack:Mine")
    status, text = cli("refiner=mine", *SMALL)
    assert status == 1
    assert "refiner=mine" in text and cause in text


def test_hooks_hear_each_event_in_order(cli, install):
    source = """
    events = []
    @core.hookimpl
    def run_started(run): events.append(run.task)
    @core.hookimpl
    def stage_finished(stage): events.append(stage)
    @core.hookimpl
    def run_finished(result): events.append(type(result).__name__)
    @core.hookimpl
    def sweep_finished(comparison): events.append(len(comparison.records))
    """
    install("listener", source, hooks="listener = listener")
    cli("-m", "seed=0,1", *SMALL)
    stages = [
        "check",
        "segmenter",
        "relations",
        "features",
        "scale",
        "classifier",
        "refiner",
        "painter",
        "test",
        "write",
    ]
    assert __import__("listener").events == ["evaluate", *stages, "Evaluation"] * 2 + [2]


def test_a_failing_hook_silences_no_other(cli, install):
    hook = "@core.hookimpl\ndef {}(run): {}"
    install("a_misspelt", hook.format("run_ended", "..."), hooks="a = a_misspelt")
    install("z_failing", hook.format("run_finished", "1 / 0"), hooks="z = z_failing")
    status, text = cli(*SMALL, "out=run")
    assert status == 0 and "run_ended" in text and "z_failing.py, line 3" in text
    assert Path("run/report.html").exists()


def test_a_study_has_the_tables_of_any_analysis(cli, install):
    source = "def tables(study): return [core.Table('runs', '', ['n'], [[len(study.records)]])]"
    install("counting", source, analysis="counting = counting:tables")
    cli("study", "features=mpeg7", "classifier=svm", "refiners=[ebm,bip]", "out=run", *SMALL)
    assert read_csv("run/tables/runs.csv") == [{"n": "2"}]


def test_a_file_that_a_parameter_names_counts_as_part_of_the_plugin(cli, install):
    source = MINE.replace("alpha: float = 0.5", "files: tuple[str, ...] = ()")
    source = source.replace("[0]", "[int(open(self.files[0]).read())]")
    install("my_pack", source, refiner="mine = my_pack:Mine")
    for label, name in enumerate(["sky", "sea"]):
        write("label", str(label))
        cli("refiner=mine", "refiner.files=[label]", "out=run", *SMALL)
        assert refined("run") == {name}


def test_the_examples(cli, install):
    potts, log = (
        (REPOSITORY / f"examples/{example}/regionwise_{example}.py").read_text()
        for example in ("potts", "metrics_log")
    )
    assert len(potts.splitlines()) < 42
    install("potts", potts, refiner="potts = potts:Potts")
    install("log", log, hooks="log = log")
    for check in core.testing.CHECKS:
        core.testing.run_check(check, "refiner", "potts")
    cli("refiner=potts", "segmenter=slic", "segmenter.regions=60", "out=run", *SMALL)
    logged = json.loads(Path("metrics.jsonl").read_text())
    assert logged["refined"] == read_json("run/metrics.json")["refined"]
    smoother, test = core.create("refiner", "potts").fit([], scenes(20, 0, 24)), scenes(20, 1, 24)
    assert (
        np.mean(
            [
                (smoother.refine(scene).labels == scene.truth) * 1 - (scene.visual == scene.truth)
                for scene in test
            ]
        )
        > 0.02
    )


def test_help_imports_no_plugin_and_nothing_heavy(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = process("--help", check=True).stderr
    assert "core.cli.main" in imported
    assert not any(name in imported for name in ("regionwise_", "numba", "sklearn"))


def test_an_edit_during_a_run_does_not_poison_the_cache(install):
    edit = "me = __import__('pathlib').Path(__file__)\n"
    edit += "me.write_text(me.read_text().replace('([' + '0])', '([1])'))"
    install("my_pack", f"{edit}\n{MINE}", refiner="mine = my_pack:Mine")
    for expected in ("sky", "sea"):
        process("refiner=mine", "out=run", *SMALL, check=True)
        assert refined("run") == {expected}
