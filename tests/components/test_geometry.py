import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import core
from helpers import demo, random_regions

seeds = st.integers(0, 10**6)


def reduced_box(mask):
    rows, columns = np.nonzero(mask)
    box = np.array([rows.min(), rows.max() + 1, columns.min(), columns.max() + 1])
    while (inside := mask[box[0] : box[1], box[2] : box[3]]).mean() < 0.85:
        shares = np.array(
            [side.mean() for side in (inside[0], inside[-1], inside[:, 0], inside[:, -1])]
        )
        smaller = box + (shares == shares.min()) * [1, -1, 1, -1]
        if not mask[smaller[0] : smaller[1], smaller[2] : smaller[3]].any():
            break
        box = smaller
    return box - [0, 1, 0, 1]


def degrees_by_pixel(figure, ground):
    top, bottom, left, right = reduced_box(ground)
    counts = np.zeros(8)
    for y, x in np.argwhere(figure):
        dy, dx = y - np.clip(y, top, bottom), x - np.clip(x, left, right)
        if dy == dx == 0:
            dy, dx = y - (top + bottom) / 2, x - (left + right) / 2
        counts += (
            1 / 8 if dy == dx == 0 else np.eye(8)[round(np.arctan2(dx, -dy) / (np.pi / 4)) % 8]
        )
    return counts / figure.sum()


@given(seeds)
def test_fuzzy_relations_equal_a_count_of_pixels(seed):
    regions = random_regions(seed, 4, (13, 17))
    relations, labels = core.create("relations", "fuzzy").relate(regions), regions.label_map
    assert len(relations) == len(regions) * (len(regions) - 1)
    for (n, m), degrees in zip(relations.pairs, relations.degrees):
        assert degrees == pytest.approx(degrees_by_pixel(labels == n, labels == m), abs=1e-6)


@pytest.mark.parametrize("name", ["fuzzy", "local"])
@given(seed=seeds, width=st.integers(30, 33))
def test_mirroring_an_image_mirrors_its_relations(name, seed, width):
    regions, model = random_regions(seed, 25, (24, width)), core.create("relations", name)
    plain, mirrored = model.relate(regions), model.relate(core.Regions(regions.label_map[:, ::-1]))
    assert np.array_equal(plain.pairs, mirrored.pairs)
    assert np.allclose(plain.degrees, mirrored.degrees[:, -np.arange(8)], atol=1e-6)


@pytest.mark.parametrize("name", ["fuzzy", "local"])
def test_the_top_region_is_above(name):
    relations = core.create("relations", name).relate(core.Regions([[0, 0], [1, 1]]))
    assert relations.pairs.tolist() == [[0, 1], [1, 0]]
    assert [relations.names[index] for index in relations.degrees.argmax(axis=1)] == [
        "above",
        "below",
    ]


def test_local_edges_grow_with_the_cells_and_not_with_their_square():
    photo = core.Photo(np.zeros((300, 400, 3), np.uint8))
    regions = core.create("segmenter", "grid", cells=100).segment(photo)
    assert len(regions) == 100 * 76
    assert (
        10 * len(regions)
        < len(core.create("relations", "local").relate(regions))
        <= 20 * len(regions)
    )


@given(seeds)
def test_geometry_from_runs_equals_geometry_from_pixels(seed):
    labels = core.Regions.renumbered(random_regions(seed, 9).label_map - 1).label_map
    regions = core.Regions(labels)
    assert labels.dtype == np.int32
    for n in range(len(regions)):
        points = np.argwhere(labels == n)
        assert regions.areas[n] == len(points)
        assert regions.centroids[n] == pytest.approx(points.mean(axis=0))
        assert regions.boxes[n].tolist() == [*points.min(axis=0), *points.max(axis=0) + 1]
    touching = np.zeros((len(regions) + 1,) * 2, int)
    for first, second in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1])):
        np.add.at(touching, (first, second), first != second)
    touching = (touching + touching.T)[:-1, :-1]
    pairs, lengths = regions.borders
    assert np.array_equal(pairs, np.argwhere(touching))
    assert np.array_equal(lengths, touching[touching > 0])


@pytest.mark.parametrize("labels", [[[0, 2]], [[-1, -1]], [[0.5, 1]], [0, 1], [[0, 10**9]]])
def test_a_bad_label_map_is_refused(labels):
    with pytest.raises(core.DataError):
        core.Regions(labels)


@pytest.mark.parametrize("size", [(72, 96), (450, 600)])
def test_kmcc_finds_connected_regions_that_follow_the_scene(size):
    for sample in demo(4, height=size[0], width=size[1]).samples():
        regions = core.create("segmenter", "kmcc").segment(sample.photo)
        labels, truth = regions.label_map, sample.truth
        assert 3 <= len(regions) <= 20
        assert all(ndimage.label(labels == n)[1] == 1 for n in range(len(regions)))
        best = sum(np.bincount(truth[labels == n]).max() for n in range(len(regions)))
        assert best > 0.9 * labels.size


@pytest.mark.parametrize("name", ["kmcc", "slic", "grid"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (2, 30000), (200, 200)])
def test_tiny_thin_and_flat_photos_are_described(name, shape):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, (*shape, 3), np.uint8) * (shape[0] < 200)
    photo = core.Photo(pixels)
    regions = core.create("segmenter", name).segment(photo)
    assert regions.areas.sum() == shape[0] * shape[1]
    if name == "kmcc":
        assert len(regions) == 1 or shape[0] < 200
        for features in (
            core.create("features", "mpeg7"),
            core.create("features", "sift").fit([photo]),
        ):
            assert np.isfinite(features.extract(photo, regions)).all()
