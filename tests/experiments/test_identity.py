"""A stored trial is used again exactly when its result could not differ."""

import functools
import importlib
import json
import multiprocessing
import os
import sqlite3
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest

import capacitas as cap
from capacitas.attractor.dynamics import DYNAMICS
from capacitas.attractor.neurons import NEURONS
from capacitas.attractor.rules import RULES
from capacitas.attractor.synapses import SYNAPSES
from capacitas.experiments import workers
from capacitas.experiments.capacity_job import Experiment
from capacitas.experiments.code import Code
from capacitas.experiments.experiment import build_task
from capacitas.experiments.identity import REVISIONS
from capacitas.feedforward.learners import LEARNERS
from capacitas.feedforward.learners.anneal.schedule import plan_for

QUIET = {"workers": 1, "progress": False}
RECORDED = json.loads((Path(__file__).parents[1] / "data" / "behaviour.json").read_text())
MODULE = """
import functools
import capacitas as cap

GAIN = 1

@functools.cache
def helper():
    return 10

def observe(rng, extra=100):
    import sidekick
    return {"x": GAIN + helper() + extra + sidekick.VALUE + ("a" in {"a", "b", "c"}) * 0}

class Guess(cap.Learner):
    def train(self, machine, inputs, labels, rng):
        return cap.Attempt(GAIN * (labels @ inputs)[None], 1, "one step")
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Writes the caller's module with one change, and loads it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "sidekick.py").write_text("VALUE = 1000")

    def edited(old="", new=""):
        (tmp_path / "mine.py").write_text(MODULE.replace(old, new))
        return importlib.reload(importlib.import_module("mine"))

    yield edited
    for name in ("mine", "sidekick"):
        sys.modules.pop(name, None)


def stored(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT count(*) FROM trials").fetchone()[0]


@pytest.mark.parametrize("count", [1, 2])
def test_every_edit_reaches_the_workers_and_the_store(edit, tmp_path, capsys, count):
    def values(module):
        return set(
            cap.sample(module.observe, 6, seed=0, workers=count, results=tmp_path / "r.db")["x"].tolist()
        )

    assert values(edit()) == {1111}
    assert values(edit("return 10", "return 20")) == {1121}
    assert "its code or what that reads has changed" in capsys.readouterr().err
    assert values(edit("extra=100", "extra=200")) == {1211}
    module = edit()
    module.GAIN = 5
    assert values(module) == {1115}
    sys.modules["sidekick"].VALUE = 3000
    assert values(module) == {3115}


def test_an_edited_learner_is_another_experiment(edit, tmp_path):
    def measured(module):
        return cap.measure(
            "perceptron",
            30,
            learner=module.Guess(),
            max_trials=60,
            seed=0,
            workers=2,
            results=tmp_path / "r.db",
            progress=False,
        )

    assert measured(edit()).alpha > 0.1
    assert measured(edit("GAIN * (", "-GAIN * (")).alpha is None


def test_an_unchanged_script_resumes_whatever_its_comments_and_its_hash_seed(tmp_path):
    script = textwrap.dedent("""
        import numpy as np, capacitas as cap
        NAMES = {"a", "b", "c", "d"}
        class Mine(cap.Clipped):
            scale: float = 1.0
        def observe(rng):
            return {"x": rng.random() + ("a" in {"a", "b", "c"}) + len(NAMES) + np.pi}
        cap.sample(observe, 3, seed=0, workers=1, results="r.db")
        cap.measure(cap.Hopfield(synapse=Mine()), 30, max_trials=4, seed=0, workers=1, results="r.db")
    """)
    for number, text in enumerate(
        [script, "# A comment\n" + script.replace("(rng):", '(rng):\n    "Words."')]
    ):
        (tmp_path / f"{number}.py").write_text(text)
        environment = os.environ | {"PYTHONHASHSEED": str(number)}
        subprocess.run([sys.executable, f"{number}.py"], cwd=tmp_path, env=environment, check=True)
        assert stored(tmp_path / "r.db") == 7


class Reversed(cap.Clipped):
    def __call__(self, x):
        return -super().__call__(x)


def test_a_subclass_does_not_get_its_parents_trials():
    table = {"model": "hopfield", "synapse": [cap.Clipped(), Reversed()], "size": 60, "max_trials": 60}
    parent, child = cap.run({"seed": 0, "experiment": [table]}, **QUIET)
    assert (parent.parameters["synapse"], child.parameters["synapse"]) == ("clipped", "reversed")
    assert parent.alpha > 0.08
    assert child.alpha is None


def test_what_differs_has_another_digest(tmp_path, monkeypatch):
    path = tmp_path / "values.txt"

    def read():
        return path.read_text() + os.environ["GAIN"]

    def digests():
        yield from map(
            Code().digest, [np.tanh, lambda x: np.where(x == 0.5, 0, np.tanh(x)), 1, 1.0, True, "1"]
        )
        yield from (Code().digest(np.ones(2, kind)) for kind in (np.int8, np.int64))
        yield from (Code().digest(functools.partial(np.add, n)) for n in (1, 2))
        yield from (Code().digest(np.random.default_rng(n).normal) for n in (1, 2))
        yield from (Code().digest(threading.Lock()) for _ in range(2))
        for text, gain in (("1", "1"), ("2", "1"), ("2", "2")):
            path.write_text(text)
            monkeypatch.setenv("GAIN", gain)
            yield Code().digest(read)

    found = list(digests())
    assert len(set(found)) == len(found)


def test_code_that_cannot_be_sent_runs_here_and_is_never_reused(tmp_path, capsys):
    lock = threading.Lock()

    def observe(rng):
        with lock:
            return {"process": os.getpid()}

    for total in (2, 4):
        assert set(cap.sample(observe, 2, seed=0, workers=2, results=tmp_path / "r.db")["process"]) == {
            os.getpid()
        }
        assert stored(tmp_path / "r.db") == total
    assert "cannot be sent" in (said := capsys.readouterr().err)
    assert "no stored trial can be used" in said


def test_a_call_cannot_change_the_arguments_of_the_next():
    def observe(rng, counts):
        counts += 1
        return {"file": counts[0], "allow_pickle": 1}

    counts = np.zeros(2)
    assert cap.sample(observe, 3, {"counts": counts}, **QUIET)["file"].tolist() == [1, 1, 1]
    assert not counts.any()


def test_a_key_that_only_some_calls_give_is_refused():
    with pytest.raises(cap.CapacitasError, match="same names"):
        cap.sample(lambda rng: {"x": 1} | ({"y": 1} if rng.random() < 0.2 else {}), 60, seed=0, **QUIET)


def test_a_changed_activation_is_predicted_anew():
    gain = 1.0

    def activation(fields):
        return np.tanh(gain * fields)

    model = cap.WideCommittee(activation)
    before, gain = cap.predict(model, "rs").alpha, 3.0
    assert (
        before
        < cap.predict(model, "rs").alpha
        == cap.predict(cap.WideCommittee(lambda h: np.tanh(3 * h)), "rs").alpha
    )


def test_a_new_parameter_at_its_default_changes_nothing():
    fields = {"__annotations__": {"novelty": float}, "novelty": 0.0, "name": "committee"}
    later = type("Committee", (cap.Committee,), fields | {"__module__": cap.Committee.__module__})
    old, same, other = (
        Experiment(build_task(model, None, None, {}), 9, None, None).identity
        for model in (cap.Committee(3), later(3), later(3, novelty=1.0))
    )
    assert (old.stream, old.behaviour) == (same.stream, same.behaviour)
    assert old.stream != other.stream


@pytest.mark.parametrize("kind", ["local", "executor"])
def test_data_travels_once(monkeypatch, kind):
    data, sizes = np.random.default_rng(0).standard_normal((20_000, 10)), []
    pack = workers.pack

    def noting(*arguments):
        parcel, arrays = pack(*arguments)
        sizes.append(len(parcel.content) + len(str(arrays)))
        return parcel, arrays

    monkeypatch.setattr(workers, "pack", noting)
    settings = {"data": data, "max_trials": 40, "seed": 0, "progress": False}
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        where = {"workers": 2} if kind == "local" else {"executor": executor}
        assert cap.measure("perceptron", **settings, **where) == cap.measure(
            "perceptron", **settings, workers=1
        )
    assert 0 < max(sizes) < 10_000


@pytest.mark.slow
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_measure_works_inside_a_process_and_a_pool(tmp_path, start):
    (tmp_path / "script.py").write_text(
        textwrap.dedent(f"""
        import multiprocessing, capacitas as cap
        def work(_=None):
            return cap.measure("perceptron", 10, max_trials=30, seed=0, workers=2, progress=False).alpha
        if __name__ == "__main__":
            context, alone = multiprocessing.get_context({start!r}), work()
            child = context.Process(target=work)
            child.start()
            child.join()
            with context.Pool(1) as pool:
                assert (child.exitcode, pool.map(work, [0])) == (0, [alone])
        """)
    )
    subprocess.run([sys.executable, "script.py"], cwd=tmp_path, check=True, timeout=200)


def cases():
    """Something small for each built-in. Runs are short, since long ones differ between processors."""
    steps = {"anneal": 8, "backprop": 16, "ala": 30, "lla": 30, "fault-aware": 3, "mpf": 3, "mean-field": 5}
    short = {name: f"{name}:steps={count}" for name, count in steps.items()}
    for name in LEARNERS:
        model = cap.Perceptron() if name == "exact" else cap.Committee(3)
        yield name, model, None, {"learner": short.get(name, name)}
    for model in (
        cap.Parity(3),
        cap.Committee(3, "full"),
        cap.Perceptron(weight_type="binary"),
        cap.Perceptron(0.3),
        cap.Perceptron(weight_type="ternary"),
        cap.Committee(3, weight_type="non-negative"),
        cap.Committee(3, cap.Diluted(0.4), intercept=True),
        cap.TwoLayer(2, wiring=cap.Local(0.6)),
        cap.TwoLayer(3, "tanh", "tree", "fixed", intercept=False),
    ):
        yield str(model), model, None, {"learner": short["anneal"]}
    yield "purkinje", cap.Purkinje(0.1), cap.Patterns(coding_level=0.3), {}
    yield "teacher", cap.Perceptron(), cap.Patterns(teacher_noise=0.2), {}
    for patterns in (cap.Patterns("binary", 0.2, 0.2, 0.2), cap.Patterns("gaussian", 0.2, 0.2, 0.2)):
        yield str(patterns), cap.Perceptron(), patterns, {}
    memories = [
        *(cap.Hopfield(rule=short.get(name, name)) for name in RULES),
        *(cap.Hopfield(synapse=name) for name in SYNAPSES),
        *(cap.Hopfield(neuron=name, dynamics="continuous:duration=2") for name in NEURONS),
        *(cap.Hopfield(dynamics=short.get(name, name), noise=0.1) for name in DYNAMICS),
        cap.Hopfield(temperature=0.3, connectivity=0.7, noise=0.1, threshold=0.05),
        cap.Hopfield(bits=3, stuck=0.05, read_noise=0.05),
        cap.ModernHopfield(),
        cap.DenseMemory(3),
        cap.DenseMemory("exponential"),
    ]
    yield from ((str(model), model, None, {"flip": 0.3}) for model in dict.fromkeys(memories))
    yield "biased memory", cap.Hopfield(rule="covariance"), cap.Patterns(bias=-0.6), {}


def behaviour_of(model, patterns, options):
    experiment = Experiment(build_task(model, patterns, None, options), 33, None, None)
    count = 80 if isinstance(model, cap.MachineModel) else 11
    scores = [experiment.trial(count, np.random.default_rng(seed)) for seed in range(4)]
    numbers = [number for score in scores for number in (float(score), *score.details[:2])]
    if isinstance(model, cap.TwoLayer):  # it starts along eigenvectors, whose signs depend on the processor
        numbers = []
    if options.get("learner", "").startswith("anneal"):  # the plan stands for a long run
        plan = plan_for(model.machine)
        phases = [plan.first_run(3000), *(phase for run in plan.later_runs(3000) for phase in run)]
        numbers.append(float(sum(np.hstack(astuple(phase)).sum() * n for n, phase in enumerate(phases, 1))))
    return f"{experiment.identity.stream} {experiment.identity.behaviour}".strip(), numbers


@pytest.mark.parametrize("case", list(cases()), ids=lambda case: case[0])
def test_seeded_results_change_only_with_the_identity(case):
    """If this fails, raise the part's entry in REVISIONS and add the new numbers. Never edit an old entry."""
    identity, numbers = behaviour_of(*case[1:])
    assert RECORDED.get(identity) == pytest.approx(numbers), f"{REVISIONS}: {json.dumps({identity: numbers})}"
