"""The public data sets, their downloads, and real exports."""

import hashlib
import io
import tarfile
import threading
import time
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import core
from core.pipeline.splits import make_split
from helpers import write
from regionwise_datasets import Msrc, Voc2010
from regionwise_datasets.download import fetch


def read(shared, name, root, **parameters):
    return core.check(
        core.create("dataset", name, root=shared / "data" / root, **parameters)
    ).require_usable()


@pytest.mark.parametrize(
    ("name", "classes", "parts"),
    [("msrc", 21, [276, 59, 256]), ("camvid", 11, [367, 101, 233]), ("facade", 8, [100, 0, 150])],
)
def test_the_presets_read_their_sets(shared, name, classes, parts):
    samples = read(shared, name, name)
    assert len(samples.classes) == classes
    found = [sample.part for sample in samples]
    assert [found.count(part) for part in ("train", "val", "test")] == parts
    split = make_split(samples, "paper", 0)
    sides = [
        {sample.group for sample in part} for part in (split.context, split.tuning, split.test)
    ]
    assert sum(map(len, sides)) == len(set.union(*sides))
    assert len(split.test) == pytest.approx(len(samples) / 2, rel=0.2)


@pytest.mark.parametrize(
    ("name", "root", "parameters", "count", "present"),
    [
        ("msrc", "msrc-original", {}, 3, "tree"),
        ("folder", "roboflow", {}, 9, "Grass"),
        ("voc", "voc", {}, 2, "aeroplane"),
        ("voc2010", "voc", {}, 2, "aeroplane"),
        ("yolo", "coco-yolo/YOLOv8", {}, 2, "sports ball"),
        ("coco", "coco-yolo", {"annotations": "COCO/instances.json"}, 2, "elephant"),
        ("labelme", "labelme-json/primitives", {}, 1, "octagon"),
        ("labelme", "labelme-json/tutorial", {}, 1, "shelf"),
        ("labelme", "labelme-xml", {}, 1, "license plate"),
    ],
)
def test_real_exports(shared, name, root, parameters, count, present):
    samples = read(shared, name, f"formats/{root}", **parameters)
    assert len(samples) == count
    used = {k for sample in samples for k in np.unique(sample.truth) if k >= 0}
    assert present in {samples.classes[k].name for k in used}


def names(samples):
    table = np.array([*(class_.name.strip("_") for class_ in samples.classes), "void"])
    ordered = sorted(samples, key=lambda sample: sample.photo.id)
    return np.concatenate([table[sample.truth].ravel() for sample in ordered])


def test_formats_agree_on_real_annotations(shared):
    base = "formats/labelme-json/semantic_segmentation"
    drawn_by_labelme = names(read(shared, "voc", f"{base}/data_dataset_voc"))
    drawn_by_us = names(read(shared, "labelme", f"{base}/data_annotated"))
    assert (drawn_by_us == drawn_by_labelme).mean() > 0.999
    coco = read(shared, "coco", "formats/coco-yolo", annotations="COCO/instances.json")
    assert (names(read(shared, "yolo", "formats/coco-yolo/YOLOv8")) == names(coco)).mean() > 0.99


def archive_bytes(name, members):
    data = io.BytesIO()
    if name.endswith("zip"):
        with zipfile.ZipFile(data, "w") as archive:
            for path, content in members.items():
                archive.writestr(path, content)
    else:
        with tarfile.open(None, "w", data) as archive:
            for path, content in members.items():
                member = tarfile.TarInfo(path)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return data.getvalue()


@pytest.fixture
def faults():
    """How the server fails its next requests, one entry for each."""
    return []


@pytest.fixture
def serve(tmp_path, monkeypatch, faults):
    """A function that publishes an archive on loopback and returns {address: checksum}."""
    monkeypatch.setenv("REGIONWISE_DATA", str(tmp_path / "home/data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)  # the wait between retries

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not faults:
                super().do_GET()
            elif (fault := faults.pop(0)) == "busy":
                self.send_error(503)
            elif fault != "no answer":
                self.send_response(200)
                self.send_header("Content-Length", "9" if fault == "cut short" else "4")
                self.end_headers()
                self.wfile.write(b"junk")

    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path / "www"))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def publish(name, members):
        data = archive_bytes(name, members)
        write(tmp_path / "www" / name, data)
        return {f"http://127.0.0.1:{server.server_port}/{name}": hashlib.md5(data).hexdigest()}

    yield publish
    server.shutdown()
    server.server_close()


def flat(colour, kind):
    return core.encoded(Image.new("RGB", (8, 6), colour), kind)


def test_msrc_downloads_once(serve, monkeypatch):
    images = {
        "MSRC/Images/1_1_s.bmp": flat("red", "BMP"),
        "MSRC/GroundTruth/1_1_s_GT.bmp": flat((0, 0, 128), "BMP"),
    }
    monkeypatch.setattr(
        Msrc, "archives", serve("a.zip", images) | serve("b.zip", {"Test.txt": b"1_1_s.bmp\r\n"})
    )
    for _ in range(2):
        samples = Msrc().samples()
        assert (samples[0].part, samples.classes[samples[0].truth[0, 0]].name) == ("test", "cow")
        Path("www/a.zip").unlink(missing_ok=True)


def test_voc2010_downloads_and_has_background_unknown(serve, monkeypatch):
    files = {
        "VOCdevkit/VOC2010/JPEGImages/a.jpg": flat("red", "JPEG"),
        "VOCdevkit/VOC2010/SegmentationClass/a.png": flat("black", "PNG"),
        "VOCdevkit/VOC2010/ImageSets/Segmentation/val.txt": b"a\n",
    }
    monkeypatch.setattr(Voc2010, "archives", serve("a.tar", files))
    samples = Voc2010().samples()
    assert (len(samples.classes), samples[0].part, samples[0].truth.max()) == (20, "val", -1)


@pytest.mark.parametrize("fault", ["busy", "no answer", "cut short", "corrupt"])
def test_a_download_is_tried_three_times(serve, faults, fault):
    archives = serve("a.zip", {"file": b"1"})
    faults += [fault] * 5
    with pytest.raises(core.DataError, match=r"dataset\.root"):
        fetch("set", archives)
    assert len(faults) == 2
    assert (fetch("set", archives) / "file").read_bytes() == b"1"


@pytest.mark.parametrize("name", ["a.zip", "a.tar"])
def test_a_bad_download_leaves_nothing_and_suggests_dataset_root(serve, name):
    (address,) = serve(name, {"fine": b"1"})
    failures = [
        {address: "0" * 32},
        {f"{address}x": ""},
        serve(f"first{name}", {"fine": b"1"}) | {f"{address}x": ""},
        serve(f"b{name}", {"../../../escaped": b"1"}),
    ]
    for archives in failures:
        with pytest.raises(core.DataError, match=r"dataset\.root"):
            fetch("set", archives)
    assert not [path for path in Path().rglob("*") if path.name in ("escaped", "set")]
