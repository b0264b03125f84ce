import json
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import capacitas as cap
from capacitas.files.saved import VERSION

FIXTURES = Path(__file__).parents[1] / "data" / "saved"
KINDS = ("solution", "classifier", "memory")
X = np.cos(np.arange(72.0).reshape(12, 6) ** 2)
PATTERNS = np.cos(np.arange(180.0).reshape(3, 60) ** 2) > 0


def test_every_version_has_its_fixtures():
    wanted = {f"v{version}-{kind}.npz" for version in range(1, VERSION + 1) for kind in KINDS}
    assert {path.name for path in FIXTURES.iterdir()} == wanted


def test_version_1_still_opens_and_behaves_as_when_it_was_saved():
    solution, classifier, memory = (cap.load(FIXTURES / f"v1-{kind}.npz") for kind in KINDS)
    assert solution.model == cap.Committee(hidden=3, wiring="full") and solution.solved
    assert solution.predict(X).tolist() == [0, 1] * 6
    assert classifier.columns == tuple("abcdeé")
    assert classifier.predict(X).tolist() == ["007", "+1", "é"] * 4
    assert classifier.scores(X)[0] == pytest.approx([-0.84361, 1.991946, -1.148336], abs=1e-6)
    assert (memory.names, memory.shape) == (("a", "b", "ç"), (6, 10))
    assert memory.patterns.dtype == bool and np.array_equal(memory.patterns, PATTERNS)
    # Its dilution and noise are drawn again from the seed, so this also pins how they are drawn.
    assert memory.energy(PATTERNS) == pytest.approx([-28.1763, -28.5682, -28.8356], abs=1e-3)


def test_version_2_still_opens_and_behaves_as_when_it_was_saved():
    solution, classifier, memory = (cap.load(FIXTURES / f"v2-{kind}.npz") for kind in KINDS)
    assert solution.model == cap.TwoLayer(3, "tanh", cap.Local(0.5))
    assert solution.intercepts == pytest.approx([-0.001828, -0.777221, -1.464798], abs=1e-6)
    assert solution.predict(X).tolist() == [0, 1] * 6
    assert (classifier.columns, classifier.categories) == (tuple("abcde"), {4: ("no", "sí")})
    assert classifier.predict(X).tolist() == ["a", "b", "c"] * 4
    assert (memory.beta, memory.shape, memory.columns) == (72, (2, 3), tuple("abcdeé"))
    assert memory.patterns == pytest.approx(X[:3], abs=1e-12)
    assert memory.energy(X[3:5]) == pytest.approx([1.688905, 2.112455], abs=1e-6)


@pytest.mark.parametrize(
    ("model", "learner"),
    [
        (cap.Perceptron(), "exact"),
        (cap.Committee(hidden=3, wiring="full"), cap.ALA(epsilon=1e-3)),
        (cap.Committee(hidden=3, votes=(2, 2, 1), output_threshold=0.5), cap.Anneal(steps=50)),
        (cap.BooleanMachine(hidden=2, function=lambda signs: max(signs)), cap.Anneal(steps=50)),
    ],
)
def test_a_solution_comes_back_whole(tmp_path, model, learner):
    rng = np.random.default_rng(0)
    solution = cap.learn(model, rng.normal(size=(40, 6)), rng.random(40) < 0.5, learner, seed=2**63 - 1)
    solution.save(tmp_path / "no-suffix")
    np.testing.assert_equal(vars(cap.load(tmp_path / "no-suffix")), vars(solution))


@pytest.mark.parametrize(
    "model",
    [
        cap.Hopfield(rule="storkey"),
        cap.Hopfield(rule="pseudo-inverse", dynamics="sync"),
        cap.Hopfield(neuron=cap.Dendritic(b=0.6), connectivity=0.7, symmetric=False, noise=0.2),
        cap.DenseMemory("exponential"),
    ],
)
def test_a_memory_comes_back_whole(tmp_path, model):
    rng = np.random.default_rng(0)
    patterns, cues = rng.choice(np.float32([-1, 1]), size=(2, 9, 45))
    memory = cap.store(model, patterns[:5]).add(patterns[5:])
    memory.save(tmp_path / "memory.npz")
    loaded = cap.load(tmp_path / "memory.npz")
    assert (loaded.model, loaded.seed, loaded.coding) == (model, memory.seed, memory.coding)
    assert np.array_equal(loaded.patterns, patterns)
    assert np.array_equal(loaded.recall(cues, seed=1).states, memory.recall(cues, seed=1).states)


class OwnSynapse(cap.Clipped):
    pass


@pytest.mark.parametrize(
    ("synapse", "message"),
    [(np.tanh, "synapse is your own function 'tanh'"), (OwnSynapse(), "class of your own")],
)
def test_a_caller_s_code_cannot_be_saved(tmp_path, synapse, message):
    with pytest.raises(cap.CapacitasError, match=message):
        cap.store(cap.Hopfield(synapse=synapse), PATTERNS).save(tmp_path / "memory.npz")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("kind", "header", "arrays", "message"),
    [
        ("memory", {"version": VERSION + 1, "kind": "new"}, {}, "Upgrade capacitas"),
        ("memory", {"kind": "new"}, {}, "damaged"),
        ("memory", {"dtype": "object"}, {}, "dtype"),
        ("memory", {"neurons": 10**12}, {}, "wrong shape"),
        ("memory", {"names": ["a"]}, {}, "1 names for 3 patterns"),
        ("memory", {"model": {"name": "os:getcwd"}}, {}, "Unknown model"),
        ("memory", {"model": {"name": "perceptron"}}, {}, "does not fit"),
        ("solution", {}, {"weights": np.ones((2, 6))}, "wrong shape"),
        ("solution", {}, {"weights": np.full((3, 6), np.nan)}, "not finite"),
        ("classifier", {"columns": ["a"]}, {}, "1 columns for 6 inputs"),
        ("classifier", {}, {"centre": None}, "missing"),
        ("classifier", {}, {"capacitas": None}, "no saved network"),
        ("classifier", {}, {"capacitas": np.arange(3)}, "damaged"),
    ],
)
def test_an_altered_file_is_refused(tmp_path, kind, header, arrays, message):
    with np.load(FIXTURES / f"v1-{kind}.npz") as original:
        content = {
            **original,
            "capacitas": json.dumps(json.loads(str(original["capacitas"])) | header),
        } | arrays
    np.savez(tmp_path / "net.npz", **{name: array for name, array in content.items() if array is not None})
    with pytest.raises(cap.CapacitasError, match=message):
        cap.load(tmp_path / "net.npz")


def test_a_truncated_file_is_refused_and_a_changed_byte_never_changes_the_weights(tmp_path):
    whole, path = (FIXTURES / "v1-solution.npz").read_bytes(), tmp_path / "net.npz"
    weights, refused = cap.load(FIXTURES / "v1-solution.npz").weights, 0
    for place in range(0, len(whole), 7):
        path.write_bytes(whole[:place])
        with pytest.raises(cap.CapacitasError, match=r"truncated|empty"):
            cap.load(path)
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert np.array_equal(cap.load(path).weights, weights)
        except cap.CapacitasError:
            refused += 1
    assert refused > 0.8 * len(whole) / 7


@dataclass
class LeavesATrace:
    path: Path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_loading_runs_no_pickle(tmp_path):
    np.savez(tmp_path / "net.npz", capacitas=np.array([LeavesATrace(tmp_path / "ran")]))
    with pytest.raises(cap.CapacitasError, match="could run code"):
        cap.load(tmp_path / "net.npz")
    assert not (tmp_path / "ran").exists()


def test_another_kind_of_zip_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "net.npz", "w") as archive:
        archive.writestr("capacitas", "text")
    with pytest.raises(cap.CapacitasError, match="zip archive"):
        cap.load(tmp_path / "net.npz")
