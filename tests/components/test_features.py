import numpy as np
import pytest
from PIL import Image

import core
from helpers import REPOSITORY, demo, random_regions, read_json
from regionwise_mpeg7 import colour, edges, shape, texture


def mpeg7(pixels, mask):
    return core.create("features", "mpeg7").extract(core.Photo(pixels), core.Regions(mask - 1))[0]


@pytest.mark.parametrize("folder", ["msrc", "skimage"])
def test_mpeg7_equals_the_reference_software(shared, folder):
    folder = shared / "mpeg7/oracle" / folder
    for case in read_json(folder / "oracle.json")["cases"]:
        pixels = core.read_photo(folder / case["image"])
        mask = (
            np.asarray(Image.open(folder / case["mask"])) > 0
            if case["mask"]
            else pixels[..., 0] >= 0
        )
        regions = core.Regions(mask - 1)
        codes = dict(
            zip(["scd", "htd", "art", "ehd"], np.split(mpeg7(pixels, mask), [256, 318, 353]))
        )
        raw = {
            "scd_counts": colour.measure(pixels, regions),
            "htd_raw": texture.measure(pixels, regions.label_map, 1),
            "art_raw": shape.measure(regions),
            "ehd_raw": edges.measure(pixels, regions.label_map, regions.boxes),
        }
        for name, ours in (codes | raw).items():
            # The reference crashes, or divides by zero, on these.
            undefined = case.get(name) is None or None in case[name]
            if not (undefined or (name.startswith("htd") and not any(case["htd"]))):
                assert ours.ravel() == pytest.approx(case[name], abs=1e-5), (case["id"], name)


def test_mpeg7_on_shapes_that_can_be_worked_out():
    y, x = np.mgrid[-100:101, -100:101]
    red = np.full((201, 201, 3), (255, 0, 0), np.uint8)
    values = mpeg7(red, np.hypot(y, x) <= 90)
    assert values.shape == (433,)
    assert values[:4].tolist() == [-202, 71, 42, 69]
    assert values[318:353].tolist() == [15, 2] + [0] * 33
    stripes = np.dstack([128 + 100 * np.sin(2 * np.pi * 22.5 * y / 128)] * 3).astype(np.uint8)
    energies = texture.measure(stripes, np.zeros((201, 201), np.int32), 1)[0, 2:32]
    assert divmod(energies.argmax(), 6) == (3, 0)


def test_mpeg7_describes_each_region_as_if_it_were_alone():
    photo = demo(1).samples()[0].photo
    regions = random_regions(0, 5, photo.shape)
    together = core.create("features", "mpeg7").extract(photo, regions)
    for n, row in enumerate(together):
        assert np.array_equal(row, mpeg7(photo.pixels, regions.label_map == n))


def test_sift_gives_a_histogram_of_300_words():
    photos = [sample.photo for sample in demo(5).samples()]
    sift = core.create("features", "sift").fit(photos[:4])
    values = sift.extract(photos[4], random_regions(0, 3, photos[4].shape))
    assert values.shape == (3, 300)
    assert (values**2).sum(axis=1) == pytest.approx(1)


@pytest.fixture(scope="module")
def picture():
    return np.array(demo(1, width=168, height=112).samples()[0].photo.pixels)


def test_dinov2_equals_transformers(backbone, picture):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    model = transformers.AutoModel.from_pretrained("facebook/dinov2-small")
    normalised = (picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.inference_mode():
        output = model(
            torch.tensor(normalised).float().permute(2, 0, 1)[None], output_hidden_states=True
        )
        expected = torch.cat(
            [model.layernorm(output.hidden_states[3]), output.last_hidden_state], 2
        )
    ours = core.create("features", "dinov2", side=168, layers=[3, 12]).tokens(picture)
    assert np.abs(ours.reshape(96, -1) - expected[0, 1:].numpy()).max() < 2e-3


def test_dinov2_equals_tokens_that_transformers_gave(backbone):
    """The test above, for machines without torch: every 24th value of each last-layer token."""
    stored = REPOSITORY / "tests/stored"
    ours = core.create("features", "dinov2", side=112).tokens(core.read_photo(stored / "photo.png"))
    assert np.abs(ours[..., ::24] - np.load(stored / "transformers_tokens.npy")).max() < 2e-3


def test_dinov2_in_int8_stays_close(backbone, picture):
    exact, quick = (
        core.create("features", "dinov2", side=168, precision=precision).tokens(picture)
        for precision in ("float32", "int8")
    )
    cosines = (exact * quick).sum(2) / np.linalg.norm(exact, axis=2) / np.linalg.norm(quick, axis=2)
    assert cosines.mean() > 0.97


def test_dinov2_with_few_keys_estimates_the_exact_attention(backbone, picture):
    def tokens(side, keys):
        return core.create("features", "dinov2", side=side, keys=keys).tokens(picture)

    assert np.abs(tokens(168, 128) - tokens(168, None)).mean() < 0.02  # all 96 tokens are keys
    exact, quick = tokens(420, None), tokens(420, 256)
    cosines = (exact * quick).sum(2) / np.linalg.norm(exact, axis=2) / np.linalg.norm(quick, axis=2)
    assert 0.93 < cosines.mean() < 0.9999


def test_dinov2_keeps_fine_cells_compact_and_pools_large_regions(backbone, picture):
    dinov2, photo = core.create("features", "dinov2", side=168), core.Photo(picture)
    tokens = dinov2.tokens(picture)
    cells = dinov2.extract(photo, core.create("segmenter", "grid", cells=48).segment(photo))
    assert cells.shape == (48 * 32, 387)
    assert cells.nbytes < np.asarray(cells).nbytes / 10
    assert cells[0][:384] == pytest.approx(tokens[0, 0], abs=0.02)
    whole = dinov2.extract(photo, core.Regions(np.zeros(photo.shape, int)))
    assert whole[0, :384] == pytest.approx(tokens.mean(axis=(0, 1)), abs=0.02)


def test_dinov2_reads_a_folder_and_refuses_other_weights(backbone, picture, tmp_path):
    from regionwise_dinov2.weights import locate

    hub = core.create("features", "dinov2", side=56).fit([])
    (tmp_path / "model.safetensors").symlink_to(locate(None, hub.revision, None))
    local = core.create("features", "dinov2", side=56, weights=tmp_path).fit([])
    assert np.array_equal(local.tokens(picture), hub.tokens(picture))
    local.checksum = "another"
    with pytest.raises(core.ModelError, match="not the backbone"):
        local.tokens(picture)
