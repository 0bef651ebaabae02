"""What is decided once for a whole set of another model's output."""

from pathlib import Path

import numpy as np
import pytest

import core
from core.io.attachments import attach
from helpers import read_json, save, write

SHAPE = (48, 80)
NAMES = ["field", "sky", "barn", "pond"]
CLASSES = [core.Class(number, name) for number, name in enumerate(NAMES)]
PAIR = CLASSES[:2]
PIXELS = core.Regions(np.arange(48 * 80).reshape(SHAPE))
DATA = ["dataset=folder", "dataset.root=set"]
QUICK = ["preset=given", "segmenter.cells=40", "refiner=none", "attachments.scores=scores"]


def scenes(count=12, seed=0):
    rng, truths = np.random.default_rng(seed), np.zeros((count, *SHAPE), np.int32)
    for truth in truths:
        truth[: 4 * rng.integers(2, 5)] = 1
        for kind in (2, 3):
            top, left = 4 * rng.integers((3, 0), (8, 14))
            truth[top : top + 16, left : left + 24] = kind
    return truths


TRUTHS = scenes()
BARNS = (TRUTHS == 2).astype(np.int32)


def logits(labels, count=4):
    return 6 * np.eye(count, dtype=np.float32)[labels].transpose(2, 0, 1) - 2


def photo(scores, shape=SHAPE, **others):
    return core.Photo(np.zeros((*shape, 3), np.uint8), "a", {"scores": scores} | others)


def fitted(outputs, truths=TRUTHS, classes=CLASSES, **settings):
    given = core.create("features", "given", **settings)
    return given.fit([photo(output) for output in outputs], classes, None, truths)


def read(given, output):
    return given.extract(photo(output), PIXELS).reshape(*SHAPE, -1)


def squared(truth, way):
    if way != "stretched":
        truth = np.pad(truth, ((0, 32) if way == "padded" else (16, 16), (0, 0)))
    return core.resized(truth, (240, 240) if way == "stretched" else (40, 40))


def export(outputs, truths=TRUTHS):
    rng = np.random.default_rng(0)
    for n, (output, truth) in enumerate(zip(outputs, truths)):
        save(f"set/images/{n}.png", rng.integers(256, size=(*truth.shape, 3), dtype=np.uint8))
        save(f"set/masks/{n}.png", truth.astype(np.uint8))
        np.save(write(f"scores/{n}.npy", ""), output)
    write("set/classes.txt", "\n".join(NAMES))


@pytest.mark.parametrize("way", ["stretched", "padded", "centred"])
@pytest.mark.parametrize("form", [logits, np.asarray])
def test_the_labels_show_how_a_square_was_made(way, form):
    outputs = [form(squared(truth, way)) for truth in TRUTHS]
    given = fitted(outputs)
    assert given.found_square == way and "as the labels show" in given.notes[1]
    assert (read(given, outputs[0]).argmax(axis=2) == TRUTHS[0]).mean() > 0.995


def test_without_labels_a_square_is_stretched_unless_a_setting_says_otherwise():
    output = logits(squared(TRUTHS[0], "padded"))
    assert "features.square=padded" in fitted([output], None).notes[1]
    given = fitted([output], None, square="padded")
    assert (read(given, output).argmax(axis=2) == TRUTHS[0]).mean() > 0.995


def test_a_model_of_square_photos_stretches_with_a_notice(cli, caplog):
    truths = TRUTHS[:, :, :48]
    export(map(logits, truths), truths)
    assert cli("train", *QUICK, *DATA, "out=run")[0] == 0
    output = logits(squared(TRUTHS[0], "stretched"))
    assert (core.load("run/model.regionwise").predict(photo(output)) == TRUTHS[0]).mean() > 0.95
    assert "taken as stretched" in caplog.text


class Tensor:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


@pytest.mark.parametrize(
    ("form", "high"),
    [
        (lambda mask, n: np.float32(2 * mask - 1)[None, None, None] * 3, 0.953),
        (lambda mask, n: Tensor((0.1 + 0.7 * mask)[None, ..., None, None]), 0.8),
        (lambda mask, n: Tensor(mask[..., None] > 0), 1),
        (lambda mask, n: np.uint8(20 + 184 * mask), 0.8),
        (lambda mask, n: save(f"{n}.png", np.uint8(20 + 184 * mask)), 0.8),
        (lambda mask, n: save(f"{n}.png", np.dstack([np.uint8(204 * mask)] * 3)), 0.8),
        (lambda mask, n: save(f"{n}.png", np.uint16(900 + 51528 * mask)), 0.8),
        (lambda mask, n: save(f"{n}.jpg", np.uint8(204 * mask), quality=95), 0.8),
        (lambda mask, n: save(f"{n}.tif", np.float32(0.8 * mask)), 0.8),
        (lambda mask, n: save(f"{n}.png", np.uint8(255 * mask)), 1),
        (lambda mask, n: save(f"{n}.png", np.uint8((204 if n else 255) * mask)), 1),
        (lambda mask, n: save(f"{n}.png", mask > 0), 1),
    ],
)
def test_two_classes_in_one_channel(form, high):
    outputs = [form(mask, n) for n, mask in enumerate(BARNS)]
    scores = read(fitted(outputs, BARNS, PAIR), outputs[0])
    assert np.array_equal(scores.argmax(axis=2), BARNS[0])
    assert scores[BARNS[0] > 0].mean(axis=0) == pytest.approx([1 - high, high], abs=0.01)


def test_255_beside_both_classes_is_no_answer():
    outputs = np.where(TRUTHS == 1, 255, BARNS).astype(np.uint8)
    given = fitted(outputs, BARNS, PAIR)
    assert given.found_kind == "hard labels"
    assert not read(given, outputs[0])[TRUTHS[0] == 1].any()


def test_a_faint_picture_needs_a_setting():
    outputs = np.uint8(10 + 90 * BARNS)
    with pytest.raises(core.DataError, match=r"features\.kind=probabilities"):
        read(fitted(outputs, None, PAIR), outputs[0])
    given = fitted(outputs, BARNS, PAIR, kind="probabilities")
    assert read(given, outputs[0])[..., 1].max() == pytest.approx(100 / 255)


@pytest.mark.parametrize("suffix", [".pt", ".PTH", ".safetensors", ".pkl", ".h5"])
def test_other_libraries_files_get_the_line_that_converts_them(suffix):
    file, photos = write(f"scores/a{suffix}", ""), [core.Photo(Path("a.png"), "a")]
    for attempt in (
        lambda: attach(photos, {"scores": "scores"}),
        lambda: attach(photos, {"scores": file}),
        lambda: fitted([file]),
    ):
        with pytest.raises(core.DataError, match=r"np\.save"):
            attempt()
    converted = write("scores/a.npy", "")
    assert attach(photos, {"scores": "scores"})[0].attachments["scores"] == converted.absolute()


MERGED = [core.Class(0, "land", members=(CLASSES[0], CLASSES[3])), *CLASSES[1:3]]
ROW = np.array([0.3, 0.1, 0.35, 0.25])


@pytest.mark.parametrize(
    "output",
    [
        np.tile(ROW, (*SHAPE, 1)),
        np.tile(np.log(ROW), (*SHAPE, 1)),
        np.tile([0.55, 0.1, 0.35], (*SHAPE, 1)),
        ROW[None],
        "field,sky,barn,pond\n.3,.1,.35,.25",
        "0,1,2,3\n.3,.1,.35,.25",
        "land,sky,barn\n.55,.1,.35",
    ],
)
def test_merged_classes_add_their_channels(output):
    output = write("a.csv", output) if isinstance(output, str) else output
    attached = photo(output, regions=np.zeros(SHAPE, int))
    given = core.create("features", "given").fit([attached], MERGED)
    assert given.extract(attached, PIXELS)[0] == pytest.approx([0.55, 0.1, 0.35], abs=1e-5)


@pytest.mark.parametrize("form", [np.asarray, lambda truth: core.colour_table(CLASSES)[truth]])
def test_merged_classes_share_their_hard_labels(form):
    outputs = [save(f"{n}.png", np.uint8(form(truth))) for n, truth in enumerate(TRUTHS)]
    scores = read(fitted(outputs, TRUTHS % 3, MERGED), outputs[0])
    assert np.array_equal(scores, np.eye(3)[TRUTHS[0] % 3])


@pytest.mark.parametrize("ignored", range(4))
@pytest.mark.parametrize(("form", "first"), [(logits, 0), (logits, 1), (np.asarray, 0)])
def test_an_ignored_class_shifts_nothing(ignored, form, first):
    classes = [core.Class(n + first, name) for n, name in enumerate(NAMES) if n != ignored]
    truths = np.insert(np.arange(3), ignored, -1)[TRUTHS]
    outputs = [form(truth) for truth in TRUTHS]
    scores = read(fitted(outputs, truths, classes), outputs[0])
    assert np.array_equal(np.where(scores.max(axis=2) > 0.5, scores.argmax(axis=2), -1), truths[0])


def test_a_spare_channel_that_the_labels_do_not_confirm_is_refused():
    with pytest.raises(core.DataError, match="5 channels for 4 classes"):
        fitted([logits(TRUTHS[0] + 1, 5)], TRUTHS[:1])


def test_a_saved_model_and_a_folder_of_masks_keep_merging(cli):
    export(map(logits, TRUTHS))
    merge = "dataset.rename={field:land,pond:land}"
    assert cli("train", *QUICK, *DATA, merge, "out=run")[0] == 0
    mask = core.load("run/model.regionwise").predict(photo(logits(TRUTHS[0])))
    assert np.array_equal(mask, TRUTHS[0] % 3)
    assert cli("evaluate", "predictions=set/masks", *DATA, merge, "out=scored")[0] == 0
    assert read_json("scored/metrics.json")["refined"]["miou"] == 1


def noisy(truths, right, count=4, seed=0):
    """Labels that are a guess in all but a share of their 8-pixel blocks."""
    rng, blocks = np.random.default_rng(seed), (len(truths), 6, 10)
    kept, guess = rng.random(blocks) < right, rng.integers(count, size=blocks)
    return np.where(kept.repeat(8, 1).repeat(8, 2), truths, guess.repeat(8, 1).repeat(8, 2))


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ((TRUTHS + 1) % 4, "shifted or swapped"),
        ((noisy(TRUTHS, 0.7)[:4] + 1) % 4, "shifted or swapped"),
        (np.array([0, 1, 3, 2])[TRUTHS], "'pond' on 'barn'"),
        (noisy(TRUTHS, 0), "about chance"),
        (np.roll(TRUTHS, 1, axis=0), "about chance"),
    ],
)
@pytest.mark.parametrize("form", [logits, np.asarray])
def test_scores_that_do_not_fit_the_labels_are_refused(labels, cause, form):
    outputs = [form(mask) for mask in labels]
    with pytest.raises(core.DataError, match=cause):
        fitted(outputs)
    fitted(outputs, verify=False)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 8, 30])
def test_honest_models_pass(count):
    for seed in range(8):
        truths = scenes(count, seed)
        rare = np.zeros_like(truths)
        rare[::3, 20:24, 30:36] = 1
        fitted(noisy(truths, 0.2, seed=seed), truths)  # weak
        fitted(truths.clip(0, 2), truths)  # takes ponds for barns
        fitted(truths * 0, truths)  # only knows the commonest class
        fitted(truths[[0] * count], truths)  # only knows the usual layout
        fitted(rare * 0, rare, PAIR)  # misses the rare class
        fitted(noisy(rare, 0.5, 2, seed) | rare, rare, PAIR)  # sees it everywhere


@pytest.mark.parametrize(
    "words",
    [
        ["check", "attachments.scores=scores"],
        ["evaluate", *QUICK],
        ["train", *QUICK],
        ["study", "attachments.scores=scores", "preset=given"],
        ["evaluate", "predictions=scores"],
    ],
)
def test_every_task_refuses_shifted_ids(cli, words):
    export(scenes(16) + 1, scenes(16))
    status, text = cli(*words, *DATA)
    assert status == 1 and "shifted or swapped" in text


def matched(photos, files, source="scores"):
    for file in [*photos, *(f"scores/{file}" for file in files)]:
        write(file, "")
    found = attach([core.Photo(Path(name), Path(name).stem) for name in photos], {"scores": source})
    paths = [photo.attachments.get("scores") for photo in found]
    return [path and path.relative_to(Path("scores").absolute()).as_posix() for path in paths]


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("val/images/0.png", ["val/0.npy", "train/0.npy"]),
        ("images/validation/0.png", ["val_logits/0.npy", "train_logits/0.npy"]),
        ("val/images/0.png", ["unet/logits/0.npy"]),
        ("val/images/0.png", ["0.npy", "train/0.npy"]),
        ("photos/0.png", ["train/0.npy"]),
    ],
)
def test_scores_in_sub_folders_find_their_photo(name, files):
    assert matched([name], files) == files[:1]


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("val/images/0.png", "train/0.npy"),
        ("val/images/0.png", "train/images/0.npy"),
        ("images/test2017/0.png", "logits/training/0.npy"),
        ("video2/0.png", "video1/0.npy"),
        ("towns/bern/0.png", "ulm/0.npy"),
    ],
)
def test_scores_from_another_folder_are_refused(name, file):
    write("towns/ulm/0.png", "")
    with pytest.raises(core.DataError, match="another folder"):
        matched([name], [file])
    assert matched([name], [file], Path("scores", file).parent) == [file]


def test_the_wrong_part_is_refused_in_a_table_or_beside_the_right_one():
    with pytest.raises(core.DataError, match="another folder"):
        matched(["val/0.png"], ["train/0.npy", "val/0.npy"], "scores/train")
    table = write("all.csv", "image,field,sky\ntrain/0.png,1,0")
    ours = core.Photo(save("val/0.png", np.zeros(SHAPE, np.uint8)), "0", {"scores": table})
    with pytest.raises(core.DataError, match="another folder"):
        core.create("features", "given").fit([ours], PAIR)


def test_inverted_masks_of_a_thin_class_are_refused():
    truths = np.zeros((4, *SHAPE), np.int32)
    truths[:, :, 40:43] = 1
    with pytest.raises(core.DataError, match="shifted or swapped"):
        fitted(1 - np.roll(truths, 2, axis=2), truths, PAIR)
