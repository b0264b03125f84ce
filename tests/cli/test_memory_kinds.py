"""`store` and `recall` with every kind of memory, and with grey and colour pictures."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image

import capacitas as cap
from capacitas.cli.main import main

PHOTOS = load_sample_image("flower.jpg")[150:198, 200:424].reshape(2, 24, 7, 32, 3).swapaxes(1, 2)
PHOTOS = PHOTOS.reshape(14, 24, 32, 3)
UPPER = np.indices((24, 32))[0] < 12


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def command(line):
        main(line.split())
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return command


def write(pictures):
    Path("photos").mkdir()
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(f"photos/{number:02}.png")


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture)


@pytest.mark.parametrize("photos", [PHOTOS, PHOTOS[..., 1]], ids=["colour", "grey"])
def test_photographs_come_back_from_noise_and_from_a_half(run, photos):
    write(photos)
    report = run("store photos --model modern-hopfield --out memory.npz --json")
    assert (report["stable"], report["shape"]) == (14, list(photos.shape[1:]))
    assert report["beta"] == cap.load("memory.npz").beta
    noisy = photos[3] + np.random.default_rng(0).normal(0, 50, photos[3].shape)
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save("noisy.png")
    assert run("recall memory.npz noisy.png --out back.png --json")["cues"][0]["reached"] == "03.png"
    assert np.array_equal(pixels("back.png"), photos[3])
    half = photos[9].copy()
    half[~UPPER] = 255
    Image.fromarray(half).save("half.png")
    Image.fromarray(UPPER).save("mask.png")
    assert "09.png" in run("recall memory.npz half.png --known mask.png --out back.png --plot steps.png")
    assert np.array_equal(pixels("back.png"), photos[9])
    assert pixels("steps.png").std() > 0


def test_colour_can_be_resized_or_left_out(run):
    write(PHOTOS)
    store = "store photos --model modern-hopfield --out memory.npz --json"
    assert run(f"{store} --grey")["shape"] == [24, 32]
    assert run(f"{store} --resize 16x12")["shape"] == [12, 16, 3]
    assert "05.png" in run("recall memory.npz photos/05.png --resize")


def test_a_picture_cues_a_memory_of_bytes(run):
    write(PHOTOS)
    np.save("photos.npy", PHOTOS)
    run("store photos.npy --model modern-hopfield --out memory.npz")
    assert "photos.npy[5]" in run("recall memory.npz photos/05.png --out back.png")
    assert np.array_equal(pixels("back.png"), PHOTOS[5])


def test_embeddings_come_back_from_cues_with_gaps(run):
    rows = np.random.default_rng(0).standard_normal((300, 16))
    np.savetxt("rows.csv", rows, delimiter=",")
    np.save("cues.npy", np.where(np.arange(16) < 10, rows[:5] + 0.05, np.nan))
    assert run("store rows.csv --model modern-hopfield --out memory.npz --json")["stable"] == 300
    run("recall memory.npz cues.npy --out back.npy")
    assert np.array_equal(np.load("back.npy"), rows[:5])
    assert "Leave out --beta" in run("store rows.csv --model modern-hopfield --beta 0.01 --out blur.npz")
    assert "at distance" in run("recall blur.npz cues.npy")


@pytest.mark.parametrize(
    "options",
    [
        "--model dense-memory --order exponential",
        "--rule willshaw",
        "--rule covariance --threshold optimal",
        "--rule covariance --dynamics winners",
        "--rule mpf",
        "--rule fault-aware --bits 3 --stuck 0.05 --read-noise 0.1",
    ],
)
def test_every_kind_of_memory_restores_a_sparse_pattern(run, options):
    patterns = cap.Patterns(coding_level=0.1).memories(np.random.default_rng(0), 5, 200) > 0
    np.save("patterns.npy", patterns)
    np.save("cue.npy", patterns[2] & (patterns[2].cumsum() > 2))
    assert run(f"store patterns.npy {options} --out memory.npz --seed 0 --json")["stable"] == 5
    (end,) = run("recall memory.npz cue.npy --seed 0 --json")["cues"]
    assert (end["reached"], end["hits"], end["false_alarms"]) == ("patterns.npy[2]", 20, 0)


def test_a_memory_of_bare_weights_recalls(run):
    cap.Memory.from_weights(1 - np.eye(5)).save("memory.npz")
    np.save("cue.npy", [1, 1, -1, 1, 1])
    run("recall memory.npz cue.npy --out back.npy")
    assert np.load("back.npy").tolist() == [[1] * 5]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("store rows.npy --out m.npz", "--model modern-hopfield"),
        ("store rows.npy --beta 2 --out m.npz", "--model modern-hopfield"),
        ("store rows.npy --model dense-memory --rule hebb --out m.npz", "--model hopfield"),
        ("recall signed.npz rows.npy --out back.png", ".npy files"),
    ],
)
def test_refusals(run, capsys, line, advice):
    np.save("rows.npy", rows := np.random.default_rng(0).standard_normal((2, 4, 4)))
    cap.store(cap.ModernHopfield(), rows).save("signed.npz")
    with pytest.raises(SystemExit) as stop:
        run(line)
    assert advice in f"{stop.value.code}{capsys.readouterr().err}"
