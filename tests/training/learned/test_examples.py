"""What the networks are shown, and that its labels stay true."""

import numpy as np
import pytest
import torch

from cupola.io.labelled import read_labelled
from cupola.training.learned import rims
from cupola.training.learned.augment import positions, sample
from cupola.training.learned.close_ups import Style, render
from cupola.training.learned.diagnoses import balanced_weights
from cupola.training.learned.locator import CELLS, Window
from cupola.training.learned.packs import DIRECTIONS, PACKED_SIZE, Examples, Labels, Packed, draw, save_pack
from cupola.training.learned.splits import held_out, outline_folds, patient_folds, screening_folds
from cupola.training.learned.warps import carve


def examples(tmp_path, labels):
    """Close-ups in which the disc is red, and the cup, which lies to the right, is green too."""
    x, y = (np.indices((PACKED_SIZE,) * 2) + 0.5)[::-1] / PACKED_SIZE * 2 - 1
    layers = np.dstack([np.hypot(x, y) < 0.4, np.hypot(x - 0.1, y) < 0.2, x * 0, x * 0]).astype(np.uint8) * 255
    save_pack(
        [Packed.of(each, np.maximum(layers[..., :3], 20), layers) for each in labels], PACKED_SIZE, tmp_path / "p"
    )
    return Examples(tmp_path / "p")


@pytest.fixture
def disc(tmp_path):
    angles = np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS
    disc_radii = tuple(np.sqrt(0.4**2 - (0.1 * np.sin(angles)) ** 2) - 0.1 * np.cos(angles))
    torch.manual_seed(0)
    return examples(tmp_path, [Labels(source="a", cup=(0.1, 0), disc_radii=disc_radii, right_eye=1.0)])


def test_labels_move_with_their_pictures(disc):
    batch = render(disc, draw(disc.weights(), 32), Style(resized=0.3, carved=0.3))
    seen = torch.nn.functional.avg_pool2d(batch.plain, 2)[:, :2] > 137
    assert (seen != (batch.layers[:, :2] > 0.5)).float().mean() < 0.004
    columns = batch.layers[:, :2].sum(2)
    disc_x, cup_x = (columns @ torch.arange(112.0) / columns.sum(2)).T
    assert torch.equal((cup_x > disc_x)[~batch.reshaped], batch.labels["right_eye"][~batch.reshaped] == 1)


def test_a_notch_thins_the_rim_where_it_is_carved_and_leaves_the_disc(disc):
    def shape(taken):
        points = carve(positions(112) * 0.72, disc.labels, taken[None])
        regions = sample(disc.layers[1:], points)[:, :2]
        return rims.Shape.of(12 * regions - 6), float(regions[0, 0].sum())

    (before, area), (after, new_area) = shape(torch.zeros(48)), shape(0.95 * (abs(torch.arange(48) - 12) < 5))
    assert new_area == pytest.approx(area, rel=0.01)
    assert before.vertical_ratio.item() == pytest.approx(0.5, abs=0.01)
    assert before.rim[0, 9].item() == pytest.approx((0.4 - np.sqrt(0.2**2 - 0.1**2)) / 0.8, abs=0.01)
    assert after.rim[0, 8] < 0.04
    assert abs(after.sector(rims.UPPER) - before.sector(rims.UPPER)) < 0.01


def test_what_covers_a_disc_is_labelled_where_it_lies(disc):
    batch = render(disc, draw(disc.weights(), 16), Style(cropped=0, cut=1, bent=0))
    for pixels, outside in zip(batch.pixels[..., ::2, ::2], batch.covered[:, 0] > 0.999, strict=True):
        assert outside.any() and pixels[:, outside].std(1).max() < 1


def test_the_locators_offsets_lead_to_the_disc_and_its_turn_is_as_seen():
    torch.manual_seed(0)
    n, disc = 200, torch.tensor([0.3, -0.2])
    window = Window(
        {"radius": torch.full((n,), 0.15), "disc": disc.expand(n, 2), "has_disc": torch.ones(n, dtype=bool)}
    )
    offsets, source = window.offsets(disc.expand(n, 2))[..., 5, 7], window.source(CELLS)[0]
    across, down = source[..., 5, 8] - source[..., 5, 7], source[..., 6, 7] - source[..., 5, 7]
    reached = source[..., 5, 7] + offsets[:, :1] * across + offsets[:, 1:] * down
    torch.testing.assert_close(reached, disc.expand(n, 2), atol=1e-3, rtol=0)
    level = window.offsets(disc.expand(n, 2) + torch.tensor([1, 0]))[..., 5, 7] - offsets
    twice = 2 * torch.atan2(level[:, 1], level[:, 0])
    assert (torch.stack([twice.cos(), twice.sin()], 1) - window.turn()).abs().mean() < 0.03


def test_a_source_says_nothing_of_the_diagnosis_and_held_out_rows_are_never_drawn(tmp_path):
    rows = [("a", 1), ("a", 1), ("a", 1), ("a", 0), ("b", 0), ("b", 0)]
    labels = [Labels(source=source, glaucoma=float(ill)) for source, ill in rows]
    data = examples(tmp_path, [Labels(source="a", glaucoma=0.0, held_out=True), *labels])
    weights = balanced_weights(data, data.weights() > 0)
    torch.testing.assert_close(weights, torch.tensor([0, 1 / 3, 1 / 3, 1 / 3, 1, 0, 0]))
    assert set(draw(data.weights(), 2000).tolist()) == {1, 2, 3, 4, 5, 6}


def test_repeats_pair_photographs_of_one_eye(tmp_path):
    eyes = [(0, False), (1, False), (0, False), (2, True), (2, True), (3, False), (1, False)]
    lessons = rims.RimLessons(examples(tmp_path, [Labels(source="a", eye=eye, held_out=held) for eye, held in eyes]))
    [batch] = lessons.batches(60)
    assert lessons.kinds == ["repeats"]
    assert set(map(tuple, batch.chosen.view(2, -1).T.tolist())) == {(0, 2), (1, 6)}


def manifest(tmp_path, name, lines):
    (tmp_path / name).mkdir()
    (tmp_path / name / "m.csv").write_text("\n".join(["image,patient,glaucoma", *lines]))
    return tmp_path / name / "m.csv"


def test_a_patients_photographs_are_held_out_together(tmp_path):
    rows = read_labelled([manifest(tmp_path, "a", [f"{i}.png,p{i // 5}," for i in range(40)])])
    for kept in (held_out(rows), patient_folds(rows, 2)):
        people = np.reshape(kept, (8, 5))
        assert people.any() and not people.all()
        assert (people == people[:, :1]).all()


def test_each_source_is_left_out_once_and_a_lone_one_never(tmp_path):
    classes = {"a": "0011", "b": "001", "ill": "11", "unknown": "  "}
    paths = [manifest(tmp_path, name, [f"{i}.png,,{c}" for i, c in enumerate(each)]) for name, each in classes.items()]
    assert screening_folds(read_labelled(paths)) == [["a"], ["b", "ill"]]
    assert screening_folds(read_labelled(paths[1:])) == outline_folds(read_labelled(paths[:1])) == []
