"""Real processes, killed, starved and interrupted."""

import os
import random
import signal
import socket
import struct
import subprocess
import sys
import time
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import core
from helpers import PROGRAM, SMALL, export_demo, process, read_csv, read_json, results, save, write

resource = pytest.importorskip("resource")
TRAIN = ["train", "preset=paper", *SMALL]


def start(*words):
    return subprocess.Popen(
        [*PROGRAM, *words],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


@pytest.fixture
def expected(cli):
    cli(*TRAIN, "out=expected")
    return results("expected")


def assert_whole(out):
    if Path(out, "metrics.json").exists():
        assert read_json(f"{out}/metrics.json")
    if Path(out, "model.regionwise").exists():
        assert core.load(f"{out}/model.regionwise").classes


def has_cached(run, entries):
    return run.poll() is not None or len(list(Path("cache").glob("*/*/*"))) >= entries


def test_a_run_killed_at_random_moments_leaves_nothing_half_done(cli, expected):
    moments = random.Random(0)
    for entries in sorted(moments.sample(range(20, 240), 4)):
        with start(*TRAIN, "cache=cache", "out=run") as run:
            wait_for(partial(has_cached, run, entries))
            time.sleep(moments.random() / 20)
            run.kill()
        assert_whole("run")
    assert cli(*TRAIN, "cache=cache", "out=run")[0] == 0
    assert results("run") == expected


def test_publishing_cut_short_is_completed_by_the_next_run(cli, expected, monkeypatch):
    cli(*TRAIN, "seed=1", "out=run")
    replace = Path.replace

    def failing(path, target):
        if Path(target) == Path("run/regions.csv"):
            raise OSError("cut short")
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        assert cli(*TRAIN, "out=run")[0] == 1
    assert not Path("run/metrics.json").exists()
    assert cli(*TRAIN, "out=run")[0] == 0
    assert results("run") == expected


def test_two_runs_share_one_cache(expected):
    for run in [start(*TRAIN, "cache=cache", f"out=run{index}") for index in range(2)]:
        assert run.communicate() and run.returncode == 0
    assert results("run0") == results("run1") == expected


def test_a_full_disk_is_an_error_and_keeps_the_previous_results(cli, expected):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (6000, 6000))

    done = process(*TRAIN, "cache=cache", "out=expected", preexec_fn=limit)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    assert results("expected") == expected
    assert_whole("expected")
    cli(*TRAIN, "cache=cache", "out=run")
    assert results("run") == expected


@pytest.mark.parametrize("solver", ["auto", "cbc", "highs"])
def test_ctrl_c_stops_a_solver_and_leaves_no_process(install, solver):
    source = f"""
    from pathlib import Path
    @attrs.define
    class Hard:
        def fit(self, context, tuning): return self
        def refine(self, scene):
            tables = np.random.default_rng(0).normal(size=(30 * 29, 8, 8))
            Path("solving").touch()
            problem = core.PairwiseProblem(np.zeros((30, 8)), core.all_pairs(30), tables)
            core.solve(problem, solver="{solver}", nodes=10**9)
    """
    install("hard", source, refiner="hard = hard:Hard")
    with start("refiner=hard", "out=run", *SMALL) as run:
        try:
            wait_for(Path("solving").exists)
            time.sleep(4)
            os.killpg(run.pid, signal.SIGINT)
            assert "Traceback" not in run.communicate(timeout=20)[1]
        finally:
            run.kill()
    assert run.returncode == 130
    assert not Path("run").exists()
    with pytest.raises(ProcessLookupError):
        os.killpg(run.pid, 0)


@pytest.mark.parametrize("folder", ["images", "masks"])
def test_a_small_file_that_claims_ten_gigapixels_is_refused_under_a_memory_cap(folder):
    export_demo("set", 3)
    png = save("small.png", np.zeros((2, 2), np.uint8)).read_bytes()
    header = b"IHDR" + struct.pack(">II", 100_000, 100_000) + png[24:29]
    write(
        f"set/{folder}/scene_0001.png",
        png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:],
    )

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))

    done = process("dataset=folder", "dataset.root=set", preexec_fn=limit)
    assert done.returncode == 1
    assert "scene_0001.png: larger than the limit" in done.stderr


def test_too_many_classes_are_refused():
    with pytest.raises(core.DataError, match="past the limit"):
        core.Samples([], [str(number) for number in range(core.MAX_CLASSES + 1)])


@pytest.fixture
def cluster(install):
    """A scheduler and two worker processes on loopback. The first to segment scene 7 dies."""
    distributed = pytest.importorskip("distributed")
    source = """
    import os
    from regionwise_kmcc import Kmcc
    @attrs.define
    class Mortal:
        def segment(self, photo):
            if photo.id[-1] == "7" and "IS_WORKER" in os.environ and not os.path.exists("../died"):
                os.mkdir("../died")
                os.kill(os.getpid(), 9)
            return Kmcc().segment(photo)
    """
    install("mortal", source, segmenter="mortal = mortal:Mortal")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [[*dask, "scheduler", "--port", str(port), *local]]
    commands += [[*dask, "worker", address, "--nthreads", "1", "--no-nanny", *local]] * 2
    options = {"stderr": subprocess.DEVNULL, "env": os.environ | {"IS_WORKER": "1"}, "cwd": "site"}
    processes = [subprocess.Popen(command, **options) for command in commands]
    try:
        with distributed.Client(address, timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        yield f"cluster={address}"
    finally:
        for daemon in processes:
            daemon.kill()
            daemon.wait()


def test_a_cluster_gives_the_local_results_even_when_a_worker_dies(cli, cluster):
    export_demo("set")
    data = ["dataset=folder", "dataset.root=set", "segmenter=mortal"]
    for place, extra in [("remote", [cluster]), ("local", [])]:
        common = [*extra, f"cache={place}/cache"]
        assert cli("train", "preset=paper", *data, *common, f"out={place}/train")[0] == 0
        assert (
            cli(
                "study",
                "features=mpeg7",
                "classifier=svm",
                "refiners=[ga,bip]",
                *data,
                *common,
                f"out={place}/study",
            )[0]
            == 0
        )
        assert (
            cli(
                "predict",
                f"model={place}/train/model.regionwise",
                "input=set/images",
                "table=true",
                *common,
                f"out={place}/predict",
            )[0]
            == 0
        )
    assert Path("died").exists()
    assert results("remote/train") == results("local/train")
    for table in ("study/tables/results.csv", "predict/regions.csv"):
        assert read_csv(f"remote/{table}") == read_csv(f"local/{table}")
