import csv
from dataclasses import replace

import numpy as np
import pytest
import timm
import torch
from cohorts import retina
from drawn_eyes import write_set
from PIL import Image

import cupola
from cupola.geometry.masks import fill
from cupola.io.labelled import read_labelled
from cupola.methods import model_version
from cupola.methods.learned.runtime import Network
from cupola.training.learned import adapt, fit, loop, stages
from cupola.training.learned.close_ups import class_weights, draw_batch
from cupola.training.learned.locator import CELLS, Window
from cupola.training.learned.networks import Outliner, load_weights
from cupola.training.learned.packs import PACKED_SIZE, Examples, Labels, Pack
from cupola.training.learned.prepare import held_out


def examples(tmp_path, labels):
    """Close-ups in which the disc is red and the cup is green too."""
    x, y = (np.indices((PACKED_SIZE,) * 2) + 0.5)[::-1] / PACKED_SIZE * 2 - 1
    layers = np.dstack([np.hypot(x, y) < 0.4, np.hypot(x - 0.1, y) < 0.2, x * 0, x * 0]).astype(np.uint8) * 255
    pack = Pack()
    for each in labels:
        pack.add(each, np.maximum(layers[..., :3], 20), layers)
    pack.save(tmp_path / "pack.npz")
    return Examples(tmp_path / "pack.npz", layers=True)


def test_labels_move_with_their_pictures(tmp_path):
    data = examples(tmp_path, [Labels(source="a", cup=(0.1, 0), right_eye=1.0)])
    torch.manual_seed(0)
    batch = draw_batch(data, data.weights(), 32)
    seen = torch.nn.functional.avg_pool2d(batch.plain, 2)[:, :2] > 137
    assert (seen != (batch.layers[:, :2] > 0.5)).float().mean() < 0.003
    columns = batch.layers[:, :2].sum(2)
    disc_x, cup_x = (columns @ torch.arange(112.0) / columns.sum(2)).T
    assert torch.equal(cup_x > disc_x, batch.labels["right_eye"] == 1)


def test_the_locators_offsets_lead_to_the_disc():
    torch.manual_seed(0)
    n, disc = 200, torch.tensor([0.3, -0.2])
    window = Window(
        {"radius": torch.full((n,), 0.15), "disc": disc.expand(n, 2), "has_disc": torch.ones(n, dtype=bool)}
    )
    offsets, source = window.offsets(disc.expand(n, 2))[..., 5, 7], window.source(CELLS)[0]
    across, down = source[..., 5, 8] - source[..., 5, 7], source[..., 6, 7] - source[..., 5, 7]
    reached = source[..., 5, 7] + offsets[:, :1] * across + offsets[:, 1:] * down
    torch.testing.assert_close(reached, disc.expand(n, 2), atol=1e-3, rtol=0)


def test_a_source_says_nothing_of_the_diagnosis_and_held_out_rows_are_never_drawn(tmp_path):
    rows = [("a", 1), ("a", 1), ("a", 1), ("a", 0), ("b", 0), ("b", 0)]
    labels = [Labels(source=source, glaucoma=float(ill)) for source, ill in rows]
    data = examples(tmp_path, [Labels(source="a", glaucoma=0.0, held_out=True), *labels])
    torch.testing.assert_close(class_weights(data), torch.tensor([[2, 2 / 3], [0, 0]]))
    assert set(data.draw(data.weights(), 2000)[0].tolist()) == {1, 2, 3, 4, 5, 6}


def test_a_patients_photographs_are_held_out_together(tmp_path):
    lines = [f"{i}.png,p{i // 5}" for i in range(40)]
    (tmp_path / "m.csv").write_text("\n".join(["image,patient", *lines]))
    held = np.reshape(held_out(read_labelled([tmp_path / "m.csv"])), (8, 5))
    assert held.any() and not held.all()
    assert (held == held[:, :1]).all()


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)

    def run(name, stop=None):
        torch.manual_seed(0)
        network, calls = torch.nn.ModuleDict({"encoder": torch.nn.Linear(3, 3), "head": torch.nn.Linear(3, 1)}), []

        def losses(n):
            calls.append(n)
            if len(calls) == stop:
                raise KeyboardInterrupt
            return {"loss": (network.head(network.encoder(torch.randn(n, 3))) - 1).square().mean()}

        schedule = loop.Schedule(12, 4, 0.1, 0.01)
        loop.optimise(network, losses, schedule, checkpoint=tmp_path / name, seed=3, log=lambda line: None)
        return torch.nn.utils.parameters_to_vector(network.parameters()), len(calls)

    with pytest.raises(KeyboardInterrupt):
        run("broken", stop=6)
    (resumed, steps), (whole, _) = run("broken"), run("whole")
    assert steps == 7
    assert torch.equal(resumed, whole)


def test_training_from_nothing_runs_every_stage_and_exports_what_it_trained(cli, tmp_path, monkeypatch):
    create = timm.create_model
    monkeypatch.setattr(timm, "create_model", lambda name, **options: create(name, **options | {"pretrained": False}))
    for module, name in ((fit, "SCOUT"), (fit, "LOCATOR"), (stages, "TEACHER"), (stages, "OUTLINER")):
        monkeypatch.setattr(module, name, replace(getattr(module, name), batch=2))
    manifest = write_set(tmp_path / "drawn", 8, ["disc_mask", "cup_mask", "depth", "glaucoma"], tests=1)
    (tmp_path / "drawn" / "7.png").unlink()  # The test row is never opened.
    call = ("train", manifest, "--out", tmp_path / "model", "--effort", 1e-4, "--teachers", 1)
    status, printed = cli(*call)
    assert status == 0
    assert all(stage in printed for stage in ("scout:", "locator:", "teacher-1:", "outliner:", "NOT recalibrated"))

    network, pixels = Outliner(pretrained=False).eval(), np.asarray(retina(224))
    load_weights(network, tmp_path / "model" / "work" / "outliner.npz")
    expected = network(torch.tensor(pixels).permute(2, 0, 1)[None].float())[0][0].detach()
    np.testing.assert_allclose(Network(tmp_path / "model" / "outliner.onnx")(pixels)[0], expected, atol=1e-3)
    assert cupola.analyze(pixels, model=tmp_path / "model").status in ("ok", "ungradable")
    assert b"cupola" not in (tmp_path / "model" / "outliner.onnx").read_bytes()

    version = model_version("learned", tmp_path / "model")
    status, printed = cli(*call, "--seed", 1)
    assert (status, model_version("learned", tmp_path / "model")) == (2, version)
    assert "other rows, files or options" in printed


def test_adapting_learns_a_sites_larger_cups_without_calling_them_glaucoma(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(adapt, "ADAPTING", replace(adapt.ADAPTING, steps=25, batch=4))
    image = retina()
    before = cupola.analyze(np.asarray(image))
    cup = before.outlines.cup
    image.save(tmp_path / "eye.png")
    for name, outline in (("disc", before.outlines.disc), ("cup", 1.4 * cup - 0.4 * cup.mean(axis=0))):
        Image.fromarray(fill(outline, image.size)).save(tmp_path / f"{name}.png")
    with (tmp_path / "m.csv").open("w") as file:
        csv.writer(file).writerows([("image", "disc_mask", "cup_mask"), *[("eye.png", "disc.png", "cup.png")] * 8])
    assert cli("train", tmp_path / "m.csv", "--from", "shipped", "--out", tmp_path / "site")[0] == 0
    after = cupola.analyze(np.asarray(image), model=tmp_path / "site")
    assert after.measurements.vcdr > 1.15 * before.measurements.vcdr
    assert after.screening.glaucoma_probability == pytest.approx(before.screening.glaucoma_probability, rel=0.4)
    assert after.doubt.vcdr_high - after.doubt.vcdr_low != before.doubt.vcdr_high - before.doubt.vcdr_low


@pytest.mark.parametrize("options", [(), ("--from", "shipped")])
@pytest.mark.parametrize(
    ("spoiled", "words"), [("3c.png", "not the size"), ("3.png", "not the size"), ("3d.png", "3d.png")]
)
def test_a_mask_that_does_not_fit_its_photograph_stops_training(cli, tmp_path, options, spoiled, words):
    manifest = write_set(tmp_path / "drawn", 6, ["disc_mask", "cup_mask"])
    Image.new("L", (320, 300) if spoiled == "3d.png" else (160, 150)).save(tmp_path / "drawn" / spoiled)
    status, printed = cli("train", manifest, "--out", tmp_path / "model", *options)
    assert status == 2
    assert words in printed


@pytest.mark.parametrize(
    ("options", "words"),
    [((), "at least 6"), (("--from", "nowhere"), "nowhere"), (("--method", "paper", "--effort", 1), "learned method")],
)
def test_a_wrong_call_is_explained_and_writes_nothing(cli, tmp_path, options, words):
    manifest = write_set(tmp_path / "drawn", 2, ["disc_mask", "cup_mask"])
    status, printed = cli("train", manifest, "--out", tmp_path / "model", *options)
    assert (status, (tmp_path / "model").exists()) == (2, False)
    assert words in printed
