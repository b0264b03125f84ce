import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_digits

import capacitas as cap
from capacitas.cli.main import main

SMALL = load_digits().images[:10] > 7  # one of each class, in order
LARGE = np.kron(SMALL, np.ones((4, 4), dtype=bool))


def flipped(pictures, rng):
    """Each picture with a tenth of its pixels flipped."""
    rows = pictures.reshape(len(pictures), -1)
    return (rows ^ (rng.random(rows.shape).argsort(axis=1) < round(0.1 * rows.shape[1]))).reshape(
        pictures.shape
    )


def pixels(path):
    with Image.open(path) as picture:
        return np.asarray(picture) > 0


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("digits").mkdir()
    for digit, picture in enumerate(LARGE):
        Image.fromarray(picture).save(f"digits/{digit}.png")

    def command(line):
        main(line.split())
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in line else printed

    return command


def test_each_digit_comes_back_exactly(run):
    report = run("store digits --out memory.npz --json")
    assert (report["patterns"], report["stable"], report["shape"]) == (10, 10, [32, 32])
    for digit, cue in enumerate(flipped(LARGE, np.random.default_rng(0))):
        Image.fromarray(cue).save("cue.png")
        assert f"{digit}.png" in run("recall memory.npz cue.png --out restored.png --seed 0")
        assert np.array_equal(pixels("restored.png"), LARGE[digit])


def test_95_percent_of_1000_small_cues_come_back_exactly(run):
    # The rate is near 98.5%, so a false alarm would be nine standard deviations away.
    wanted = np.repeat(SMALL, 100, axis=0)
    np.save("small.npy", SMALL)
    np.save("cues.npy", flipped(wanted, np.random.default_rng(0)))
    run("store small.npy --out memory.npz")
    ends = run("recall memory.npz cues.npy --out restored.npy --seed 0 --json")["cues"]
    restored = np.load("restored.npy")
    exact = (restored == wanted).all(axis=(1, 2))
    assert restored.dtype == bool and exact.mean() >= 0.95
    assert [end["reached"] == f"small.npy[{row // 100}]" for row, end in enumerate(ends)] == exact.tolist()


def test_the_hebb_rule_is_reported_as_unstable(run):
    printed = run("store digits --out memory.npz --rule hebb")
    assert "Not stable: 0.png" in printed and "--rule pseudo-inverse" in printed
    assert "none (nearest: " in run("recall memory.npz digits/3.png")


def test_a_pattern_stored_twice_is_reported(run):
    Image.fromarray(LARGE[3]).save("again.png")
    report = run("store digits again.png --out memory.npz --json")
    assert (report["stable"], report["same"]) == (11, ["again.png = 3.png"])


def test_a_mask_hides_an_occlusion(run):
    run("store digits --out memory.npz")
    known = np.indices((32, 32))[0] < 18
    cue = np.where(known, LARGE[0], LARGE[7])
    cue[0, 0] ^= True
    Image.fromarray(cue).save("cue.png")
    Image.fromarray(known).save("mask.png")
    (end,) = run("recall memory.npz cue.png --mask mask.png --plot steps.png --seed 0 --json")["cues"]
    assert end["reached"] == "0.png"
    with Image.open("steps.png") as plot:
        assert (np.asarray(plot.convert("RGB")) == (0x56, 0xB4, 0xE9)).all(axis=2).mean() > 0.02
    (end,) = run("recall memory.npz cue.png --known mask.png --clamp --seed 0 --json")["cues"]
    assert (end["reached"], end["nearest"], end["differing"]) == (None, "0.png", 1)


def test_half_of_a_photograph_is_cut_at_the_level_of_the_whole(run):
    """Each half of a picture that grows lighter downwards has another level of its own."""
    rng = np.random.default_rng(0)
    photographs = (np.indices((32, 32))[0] * 3 + rng.integers(120, size=(3, 32, 32))).astype(np.uint8)
    photographs += np.array([0, 20, 40], dtype=np.uint8)[:, None, None]
    known = np.indices((32, 32))[0] < 16
    Image.fromarray(known).save("mask.png")
    for number, levels in enumerate(photographs):
        Image.fromarray(levels).save(f"{number}.png")
    run("store 0.png 1.png 2.png --out memory.npz")
    for number, levels in enumerate(photographs):
        Image.fromarray(levels * known).save("half.png")
        (end,) = run("recall memory.npz half.png --known mask.png --clamp --seed 0 --json")["cues"]
        assert end["reached"] == f"{number}.png"


def test_an_inverse_is_named_as_such(run):
    run("store digits --out memory.npz")
    Image.fromarray(~LARGE[3]).save("cue.png")
    (end,) = run("recall memory.npz cue.png --json")["cues"]
    assert (end["reached"], end["inverse"], end["differing"]) == ("the inverse of 3.png", True, 0)


def test_named_columns_are_matched_by_name(run):
    frame = pd.DataFrame(SMALL.reshape(10, -1).astype(int), index=list("abcdefghij")).add_prefix("p")
    frame[:5].to_csv("first.csv")
    frame[5:].sort_index(axis=1).to_csv("second.csv")
    frame.iloc[:, ::-1].to_csv("cues.csv", index=False)
    run("store first.csv second.csv --out memory.npz")
    assert np.array_equal(cap.load("memory.npz").patterns, frame)
    assert [end["reached"] for end in run("recall memory.npz cues.csv --json")["cues"]] == list(frame.index)


@pytest.mark.parametrize("unknown", [0, np.nan])
def test_a_cue_may_leave_entries_unknown(run, unknown):
    patterns = np.random.default_rng(0).choice([-1, 1], size=(3, 200))
    np.save("patterns.npy", patterns)
    np.save("cue.npy", np.where(np.arange(200) < 40, patterns[1], unknown))
    run("store patterns.npy --out memory.npz")
    assert run("recall memory.npz cue.npy --clamp --json")["cues"][0]["reached"] == "patterns.npy[1]"


def test_resizing_is_asked_for(run):
    Image.fromarray(np.kron(LARGE[4], np.ones((3, 2), dtype=bool))).convert("L").save("tall.jpg")
    assert run("store digits/1.png tall.jpg --out m.npz --resize 16x24 --json")["shape"] == [24, 16]
    run("store digits --out memory.npz")
    assert run("recall memory.npz tall.jpg --resize --json")["cues"][0]["reached"] == "4.png"


def test_a_memory_saved_from_python(run):
    patterns = np.random.default_rng(0).integers(2, size=(20, 200))
    cap.store(cap.DenseMemory(), patterns).save("dense.npz")
    np.save("cue.npy", flipped(patterns == 1, np.random.default_rng(1))[7])
    assert "pattern 7" in run("recall dense.npz cue.npy --out out.npy --plot steps.svg")
    assert np.array_equal(np.load("out.npy"), patterns[7:8])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("store digits wide.png --out m.npz", "wide.png is 40×32, and digits/0.png is 32×32"),
        ("store digits --out digits/0.png", "would overwrite"),
        ("store digits --out m.npz --resize big", "WIDTHxHEIGHT"),
        ("store digits --out m.npz --resize 9000x9000", "the limit is"),
        ("store memory.npz digits --out m.npz", "is a saved memory"),
        ("store digits --out m.npz --header", "does not apply to pictures"),
        ("store none.png --out m.npz", "No such file"),
        ("recall memory.npz wide.png", "wide.png is 40×32, and the memory's patterns are 32×32"),
        ("recall memory.npz digits/0.png --known wide.png", "wide.png is 40×32"),
        ("recall memory.npz digits/0.png --out digits/0.png", "would overwrite"),
        ("recall memory.npz digits/0.png --out a.png --plot a.png", "would overwrite"),
        ("recall memory.npz digits/0.png --out a.jpg", ".png or .npy"),
        ("recall memory.npz digits/0.png --clamp", "needs --known"),
        ("recall memory.npz digits --out a.png", "10 cues"),
        ("recall memory.npz digits --plot a.png", "10 cues"),
        ("classify memory.npz table.csv", "Use capacitas recall"),
    ],
)
def test_bad_input_gets_one_message(run, capsys, line, message):
    run("store digits --out memory.npz")
    Image.new("L", (40, 32)).save("wide.png")
    with pytest.raises(SystemExit) as stop:
        run(line)
    assert stop.value.code == 1 and message in capsys.readouterr().err
    assert np.array_equal(pixels("digits/0.png"), LARGE[0])
