"""Photos of any size: tiles, the choice of scale, and training on a few huge photos."""

import attrs
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import core
from core.pipeline.tiles import Canvas, Tiling, fading
from helpers import demo, read_csv, read_json, save

sides = st.integers(1, 150)


def predicted(labels, probabilities=None, margins=None):
    scene = core.Scene(
        None, None, None, None, classes=tuple(core.Class(k, str(k)) for k in range(5))
    )
    return core.Prediction(scene, None, labels, probabilities, margins)


@given(sides, sides, st.integers(8, 60), st.integers(8, 60))
def test_tiles_give_back_every_pixel_and_own_it_once(height, width, rows, columns):
    labels = np.random.default_rng(0).integers(5, size=(height, width)).astype(np.uint8)
    tiling = Tiling.of(core.Photo(labels), rows, (rows, columns) if columns % 2 else None)
    canvas, owners = Canvas(tiling), np.zeros(labels.shape, int)
    for tile in tiling.tiles:
        canvas.add(tile, predicted(tile.photo.pixels[..., 0].astype(np.int16)))
        top, left, bottom, right = tile.own
        owners[top:bottom, left:right] += 1
    assert np.array_equal(canvas.mask().decode(), labels) and (owners == 1).all()


def test_two_classes_join_as_their_blended_probabilities_would():
    tiling, rng = (
        Tiling.of(core.Photo(np.zeros((30, 90), np.uint8)), 40, (30, 52)),
        np.random.default_rng(0),
    )
    canvas, total = Canvas(tiling), np.zeros((30, 90))
    for tile in tiling.tiles:
        second = rng.random(tile.photo.shape)
        canvas.add(tile, predicted((second > 0.5).astype(int), np.dstack([1 - second, second])))
        total[:, tile.box[1] : tile.box[3]] += (second - 0.5) * fading(tile)
    assert len(tiling.tiles) == 2
    assert (canvas.mask().decode() == (total > 0))[np.abs(total) > 1e-3].all()


def test_a_reduced_photo_gets_a_smooth_mask_of_its_own_size():
    rows, columns = np.indices((400, 520))
    disc = (np.hypot(rows - 200, columns - 260) < 150).astype(np.uint8)
    tiling = Tiling.of(core.Photo(255 * disc), 50, (50, 50), reduction=4)
    canvas = Canvas(tiling)
    for tile in tiling.tiles:
        canvas.add(tile, predicted((tile.photo.pixels[..., 0] > 127).astype(np.int16)))
    blocks = disc[2::4, 2::4].repeat(4, 0).repeat(4, 1)
    assert (canvas.mask().decode() != disc).sum() < (blocks != disc).sum()


@given(sides, sides, sides, sides)
def test_runs_resize_as_arrays_do(height, width, rows, columns):
    labels = np.random.default_rng(0).integers(3, size=(4 * height, 4 * width))
    runs = core.Runs.encode(labels)
    assert np.array_equal(runs.resized((rows, columns)), core.resized(labels, (rows, columns)))
    assert np.array_equal(
        core.Runs.concatenate([runs.rows(0, 3), runs.rows(3, 999)]).decode(), labels
    )


def small_pipeline(**choices):
    return core.Pipeline(
        preset="fast",
        segmenter={"cells": 48},
        features={"side": 112, "layers": [3]},
        classifier={"steps": [150, 150], "hidden": 32},
        painter={"steps": 100},
        refiner="none",
        **choices,
    )


@pytest.fixture(scope="module")
def scenes():
    return demo(36, width=128, height=96).samples()


@pytest.fixture(scope="module")
def pipeline(backbone, scenes):
    return small_pipeline().fit(attrs.evolve(scenes, items=scenes.items[:24]))


def mosaic(samples, across):
    def joined(parts):
        return np.vstack(
            [np.hstack(parts[at : at + across]) for at in range(0, len(parts), across)]
        )

    return joined([one.photo.pixels for one in samples]), joined([one.truth for one in samples])


def test_a_mosaic_and_an_enlargement_are_told_apart(pipeline, scenes, caplog):
    test = scenes.items[24:]
    alone = np.mean([pipeline.predict(one.photo) == one.truth for one in test])
    assert not caplog.text

    pixels, truth = mosaic(test, 4)
    tiled = pipeline.predict(pixels)
    assert "more ground" in caplog.text and (tiled == truth).mean() > alone - 0.1
    assert (pipeline.predict(pixels, view="whole") == truth).mean() < (tiled == truth).mean() - 0.05
    assert np.array_equal(pipeline.predict(pixels, view=128), tiled)
    assert np.array_equal(pipeline.predict_proba(pixels).argmax(axis=2), tiled)

    caplog.clear()
    large = pipeline.predict(cv2.resize(test[0].photo.pixels, None, fx=4, fy=4))
    assert "4 times the pixels" in caplog.text and large.shape == (384, 512)
    assert (large[2::4, 2::4] == pipeline.predict(test[0].photo)).mean() > 0.9


def test_the_commands_tile_as_python_does_and_say_so(pipeline, scenes, cli):
    pixels, truth = mosaic(scenes.items[24:], 4)
    save("set/images/all.png", pixels), save("set/masks/all.png", truth.astype(np.uint8))
    pipeline.save("model")
    status, text = cli("predict", "model=model", "input=set/images", "out=a", "table=true")
    assert status == 0 and "all.png is taken as more ground" in text and "view=128" in text
    written = core.read_mask(core.Photo("a/predictions/all.png").source).runs.decode()
    assert np.array_equal(written, pipeline.predict(pixels))
    assert sum(int(row["area"]) for row in read_csv("a/regions.csv")) == pytest.approx(
        truth.size, 0.1
    )

    status, text = cli("evaluate", "model=model", "dataset=folder", "dataset.root=set", "out=b")
    assert status == 0 and "more ground" in text, text
    assert read_json("b/metrics.json")["refined"]["pixel_accuracy"] == (written == truth).mean()
    status, text = cli("predict", "model=model", "input=set/images", "out=a", "view=whole")
    assert status == 0 and "already done" not in text
    assert "view must be" in cli("predict", "model=model", "input=set/images", "view=3")[1]


def test_one_huge_photo_trains_in_blocks(backbone, scenes):
    pixels, truth = mosaic(scenes.items[:24], 4)
    trained = small_pipeline().fit([pixels], [truth], [kind.name for kind in scenes.classes])
    assert trained.model.scale.view < 300 and "blocks" in trained.provenance.notes[-1]
    pixels, truth = mosaic(scenes.items[24:], 4)
    assert (trained.predict(pixels) == truth).mean() > 0.75
