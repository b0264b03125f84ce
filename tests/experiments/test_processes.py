"""Real drivers, workers and a scheduler, all on this machine, and what happens when they are killed."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import pytest

import capacitas as cap

STUDY = """
seed = 7
[[experiment]]
model = "perceptron"
size = [{sizes}]
precision = {precision}
[[experiment]]
model = "hopfield"
size = 120
precision = 0.004
"""


@pytest.fixture
def start(tmp_path):
    """Starts a Python module in its own process group, and kills whatever is left at the end."""

    def kill(process):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()

    with ExitStack() as stack:

        def started(*arguments, stderr=subprocess.DEVNULL):
            command = [sys.executable, "-m", *arguments]
            process = subprocess.Popen(
                command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=stderr, text=True, process_group=0
            )
            stack.callback(kill, process)
            return process

        yield started


def stored_trials(path):
    try:
        return len(cap.read_trials(path))
    except cap.CapacitasError:
        return 0


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def alive(processes):
    return [p for p in processes if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_ctrl_c_stops_the_driver_and_its_workers(start, tmp_path):
    arguments = ["--size", "60", "--precision", "1e-4", "--max-trials", "10000000", "--results", "r.db"]
    driver = start("capacitas", "measure", "perceptron", *arguments, "--workers", "2", stderr=subprocess.PIPE)
    wait_until(lambda: stored_trials(tmp_path / "r.db"))
    workers = psutil.Process(driver.pid).children()
    os.killpg(driver.pid, signal.SIGINT)
    _, messages = driver.communicate(timeout=60)
    assert driver.returncode == 130 and "Traceback" not in messages
    wait_until(lambda: not alive(workers))
    assert cap.read_results(tmp_path / "r.db")[0].stopped == "unfinished"


@pytest.mark.slow
def test_twenty_kills_change_nothing(start, tmp_path):
    study, store = tmp_path / "study.toml", tmp_path / "study.db"
    study.write_text(STUDY.format(sizes="40, 50, 60, 70, 80, 90", precision=0.007))
    rng, counts = np.random.default_rng(0), [0]
    for kill in range(20):
        driver = start("capacitas", "run", "study.toml", "--workers", "2")
        process = psutil.Process(driver.pid)
        # Half the kills come during the start, and half after a write, however slow the machine is.
        if kill % 2:
            wait_until(lambda process=process: stored_trials(store) > counts[-1] or not alive([process]))
        time.sleep(rng.uniform(0, 1.2))
        workers = process.children()
        driver.kill()
        driver.wait()
        wait_until(lambda workers=workers: not alive(workers))
        counts.append(stored_trials(store))
    assert counts == sorted(counts)
    resumed = cap.run(study, results=store, workers=2, progress=False)
    assert any(0 < count < stored_trials(store) for count in counts), "no kill fell inside the work"
    assert resumed == cap.run(study, workers=2, progress=False)
    assert stored_trials(store) == sum(result.trials for result in resumed)


@pytest.mark.slow
def test_dask_gives_the_same_results_even_if_a_worker_is_killed(start, tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(STUDY.format(sizes="20, 25, 30", precision=0.015))
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    start("dask", "scheduler", *local, "--port", "0", "--scheduler-file", "scheduler.json")
    announced = tmp_path / "scheduler.json"
    wait_until(lambda: announced.exists() and announced.read_text().endswith("}"))
    address = json.loads(announced.read_text())["address"]
    workers = [start("dask", "worker", address, *local, "--nthreads", "1", "--no-nanny") for _ in range(2)]
    with pytest.importorskip("distributed").Client(address, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)

    driver = start("capacitas", "run", "study.toml", "--scheduler", address)
    wait_until(lambda: stored_trials(tmp_path / "study.db"))
    workers[0].kill()
    at_the_kill = stored_trials(tmp_path / "study.db")
    assert driver.wait(timeout=300) == 0
    assert at_the_kill < stored_trials(tmp_path / "study.db")
    on_dask = cap.read_results(tmp_path / "study.db")
    assert on_dask == cap.run(study, workers=1, progress=False) == cap.run(study, workers=2, progress=False)

    data = np.random.default_rng(0).standard_normal((20_000, 10))
    settings = {"data": data, "max_trials": 100, "seed": 0, "progress": False}
    before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
    with cap.cluster(address) as executor:
        sent = cap.measure("perceptron", executor=executor, **settings)
    assert (
        psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before < 8 * data.nbytes
    )  # of some 50 batches
    assert sent == cap.measure("perceptron", workers=1, **settings)


@pytest.mark.slow
def test_an_unreachable_scheduler_is_refused_before_a_store_is_made(start, tmp_path):
    (tmp_path / "study.toml").write_text(STUDY.format(sizes=10, precision=0.1))
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        driver = start("capacitas", "run", "study.toml", "--scheduler", address, stderr=subprocess.PIPE)
        _, messages = driver.communicate(timeout=60)
    assert driver.returncode == 1 and messages.startswith("Error: Cannot reach")
    assert not (tmp_path / "study.db").exists()
