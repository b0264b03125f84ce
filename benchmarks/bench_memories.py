"""Storing and recalling, beside hopfieldkit, plain NumPy and the bare matrix products."""

import numpy as np
from hopfieldkit import HopfieldNetwork
from scipy.optimize import nnls
from scipy.special import logsumexp

import capacitas as cap
from benchmarks.harness import Row, peak_mb, process, timed
from capacitas.attractor.dynamics.asynchronous import Async
from capacitas.attractor.dynamics.continuous import Continuous
from capacitas.attractor.dynamics.mean_field import MeanField

TITLE = "Memories"

HUGE = """
import numpy as np, capacitas as cap
rng = np.random.default_rng(0)
patterns = rng.integers(0, 2, ({count}, {size}), dtype=np.int8)
cues = patterns[:{cues}] ^ (rng.random(({cues}, {size}), dtype=np.float32) < 0.1)
result = cap.store(cap.Hopfield(rule="{rule}"), patterns).recall(cues, seed=0)
assert result.converged.all() and (result.states == patterns[:{cues}]).mean() > 0.99
"""


def problem(count, size, cues=None, dtype=np.int8, order="C"):
    """Random patterns, and cues with a tenth of their bits flipped."""
    rng = np.random.default_rng(count)
    patterns = 2 * rng.integers(0, 2, (count, size), dtype=np.int8) - 1
    targets = patterns[np.arange(cues or count) % count]
    damaged = np.where(rng.random(targets.shape, dtype=np.float32) < 0.1, -targets, targets)
    return patterns.astype(dtype, order=order), damaged.astype(dtype, order=order)


def once(call):
    return timed(call, warm=False, budget=0.2)


def beside(feature, case, ours, baseline, seconds, target=2):
    return Row(feature, case, timed(ours, budget=0.3), baseline, seconds, target, peak_mb(ours))


def hollow(matrix):
    np.fill_diagonal(matrix, 0)
    return matrix


def numpy_hebb(patterns):
    patterns = patterns.astype(np.float32)
    return hollow(patterns.T @ patterns)


def numpy_recall(weights, cues):
    """Asynchronous recall with incremental fields, visiting only the neurons that were unstable."""
    rng, states = np.random.default_rng(0), cues.astype(weights.dtype, order="C")
    for state, fields in zip(states, states @ weights, strict=True):
        while len(unstable := np.flatnonzero((fields >= 0) != (state > 0))):
            for i in rng.permutation(unstable).tolist():
                if (fields[i] >= 0) != (state[i] > 0):
                    state[i] = -state[i]
                    fields += 2 * state[i] * weights[i]


def hebbian():
    for count, size, dtype, order in [
        (24, 200, float, "F"),
        (240, 2000, np.int8, "C"),
        (1200, 10_000, "f4", "C"),
    ]:
        patterns, cues = problem(count, size, dtype=dtype, order=order)
        case = f"N={size:,}, p={count:,}, all cued, {np.dtype(dtype)}"

        def ours(patterns=patterns, cues=cues):
            cap.store(cap.Hopfield(), patterns).recall(cues, seed=0)

        def peer(patterns=patterns, cues=cues):
            network = HopfieldNetwork(patterns.shape[1]).fit(patterns)
            for cue in cues:
                network.recall(cue, seed=0)

        plain = once(lambda patterns=patterns, cues=cues: numpy_recall(numpy_hebb(patterns), cues))
        target = {2000: 10, 10_000: 8}.get(size, 2)
        row = beside("Hebb, store and recall", case, ours, "NumPy, incremental fields", plain, target)
        yield row
        if size <= 2000:
            target = 200 if size == 2000 else 2
            yield Row(row.feature, case, row.seconds, "hopfieldkit", once(peer), target, row.peak_mb)


def numpy_covariance(patterns):
    centred = patterns - patterns.mean()
    return hollow(centred.T @ centred)


def numpy_projector(patterns):
    patterns = patterns.astype(float)
    return hollow(patterns.T @ np.linalg.solve(patterns @ patterns.T, patterns))


def numpy_storkey(patterns):
    size = patterns.shape[1]
    weights = np.zeros((size, size), np.float32)
    for pattern in patterns.astype(np.float32):
        pair = np.stack([pattern, pattern / 2 - weights @ pattern])
        weights *= 1 + 2 / size
        weights += pair.T @ (pair[::-1] / size)
        hollow(weights)
    return weights


def numpy_nmda(patterns):
    x = numpy_hebb(patterns) / len(patterns) ** 0.5
    return hollow(x + 0.25 * (x * x - 1))


def numpy_diluted(patterns):
    rng, shape = np.random.default_rng(0), (patterns.shape[1],) * 2
    weights = numpy_hebb(patterns) * (rng.random(shape, np.float32) < 0.6)
    weights = np.triu(weights + 0.06 * shape[0] ** 0.5 * rng.standard_normal(shape, np.float32), 1)
    return weights + weights.T


def numpy_rounded(patterns):
    """Three bits with a twentieth stuck, on a range that is known beforehand."""
    levels = np.clip(2 * np.floor(numpy_hebb(patterns) / (0.586 * len(patterns) ** 0.5)) + 1, -7, 7)
    draws = np.random.default_rng(0).random(levels.shape, np.float32)
    return hollow(np.where(draws < 0.05, np.where(draws < 0.025, np.float32(7), np.float32(-7)), levels))


def crossbar(count, size):
    patterns, case = problem(count, size, dtype="f4")[0], f"N={size}, p={count}, 3 bits, 5% stuck"
    plain, aware = (cap.Hopfield(rule=rule, bits=3, stuck=0.05) for rule in ("hebb", "fault-aware"))
    weights = numpy_hebb(patterns)

    def products():
        for _ in range(aware.rule.steps):
            patterns.T @ (patterns @ weights)

    for name, model, baseline, call in [
        ("Hebb rule on devices, store", plain, "NumPy, with a given range", lambda: numpy_rounded(patterns)),
        ("Fault-aware rule, store", aware, "its matrix products", products),
    ]:
        yield beside(name, case, lambda model=model: cap.store(model, patterns), baseline, once(call), None)


def variants():
    for name, model, build, load in [
        ("Covariance rule", cap.Hopfield(rule="covariance"), numpy_covariance, 0.1),
        ("Pseudo-inverse", cap.Hopfield(rule="pseudo-inverse"), numpy_projector, 0.3),
        ("Storkey rule", cap.Hopfield(rule="storkey"), numpy_storkey, 0.2),
        ("NMDA synapse", cap.Hopfield(synapse="nmda"), numpy_nmda, 0.1),
        ("Dilution and noise", cap.Hopfield(connectivity=0.6, noise=0.1), numpy_diluted, 0.07),
    ]:
        for size, target in [(170, None), (1700, 2)]:  # nobody waits for the first, a millisecond
            patterns, cues = problem(round(load * size), size)
            yield beside(
                f"{name}, store and recall",
                f"N={size:,}, p={len(patterns)}, all cued",
                lambda model=model, patterns=patterns, cues=cues: cap.store(model, patterns).recall(cues),
                "NumPy, incremental fields",
                once(lambda build=build, patterns=patterns, cues=cues: numpy_recall(build(patterns), cues)),
                target,
            )
    for size in (70, 700):
        patterns = problem(size // 2, size)[0]

        def ten_neurons(patterns=patterns):
            for i in range(10):
                rows = patterns * patterns[:, [i]].astype(float)  # column i becomes the ones that NNLS needs
                nnls(rows.T, np.arange(patterns.shape[1]) == i)

        yield beside(
            "Maximum margin, store",
            f"N={size}, p={len(patterns)}",
            lambda patterns=patterns: cap.store(cap.Hopfield(rule="max-margin"), patterns),
            "SciPy's NNLS, scaled up from 10 neurons",
            once(ten_neurons) * size / 10,
        )


def two_state(count, size, cues, floor_share):
    patterns, cues = problem(count, size, cues)
    case = f"N={size:,}, p={count}, {len(cues)} cues"

    def glauber():
        rng, weights, states = np.random.default_rng(0), numpy_hebb(patterns), cues.astype(np.float32)
        for _ in range(20):
            noise = 0.2 * size * rng.logistic(size=(size, len(cues)))
            for i in rng.permutation(size):
                states[:, i] = np.where(states @ weights[i] >= noise[i], 1, -1)

    def parallel():
        factor, states = patterns.astype(np.float32), cues.astype(np.float32)
        for _ in range(1000):
            new = np.where(states @ factor.T @ factor >= count * states, np.float32(1), np.float32(-1))
            if not len(states := new[(new != states).any(axis=1)]):
                break

    warm, little = cap.Hopfield(temperature=0.4, dynamics=Async(steps=20)), cap.Hopfield(dynamics="sync")
    yield beside(
        "Glauber, 20 sweeps", case, lambda: cap.store(warm, patterns).recall(cues), "NumPy", once(glauber)
    )
    yield beside(
        "Synchronous",
        case,
        lambda: cap.store(little, patterns).recall(cues),
        "its matrix products",
        once(parallel),
        floor_share,
    )


def analog(count, size, cues, dtype, steps):
    """So few steps that no cue settles and is dropped, which would flatter the ratio."""
    patterns, starts = problem(count, size, cues, dtype)
    case = f"N={size:,}, p={count}, {cues} cues, {np.dtype(dtype)}"

    def products():
        overlaps, fields = np.empty((cues, count), dtype), np.empty_like(starts)
        for _ in range(steps):
            np.matmul(np.matmul(starts, patterns.T, out=overlaps), patterns, out=fields)

    floor = timed(products, budget=0.3)
    for name, model in [
        ("Mean field", cap.Hopfield(neuron="tanh", temperature=0.1, dynamics=MeanField(steps, tolerance=0))),
        ("Continuous", cap.Hopfield(neuron="dendritic", dynamics=Continuous(steps / 10, tolerance=0))),
    ]:
        memory, start = cap.store(model, patterns), 0.3 * starts

        def ours(memory=memory, start=start):
            assert (memory.recall(start=start).steps == steps).mean() > 0.9

        yield beside(f"{name}, {steps} steps", case, ours, "its matrix products", floor, 0.7)


def dense(order, count, size):
    patterns, cues = problem(count, size, 50)

    def plain():
        rng, columns = np.random.default_rng(0), patterns.T.astype(float, order="C")
        energy = np.exp if order == "exponential" else lambda m: m * m * m
        for state in cues.astype(float):
            overlaps, changed = state @ columns, True
            while changed:
                changed, current = False, energy(overlaps).sum()
                for i in rng.permutation(size):
                    flipped = overlaps - 2 * state[i] * columns[i]
                    if (proposed := energy(flipped).sum()) > current:
                        overlaps, current, state[i], changed = flipped, proposed, -state[i], True

    def ours():
        cap.store(cap.DenseMemory(order), patterns).recall(cues)

    return beside(f"Dense memory, {order}", f"N={size}, p={count:,}, 50 cues", ours, "NumPy", once(plain))


def enumeration(size):
    memory = cap.store(cap.Hopfield(temperature=0.5), problem(3, size)[0])

    def plain():
        states = 2.0 * (np.arange(2**size)[:, None] >> np.arange(size) & 1) - 1
        exponents = np.vecdot(states @ memory.weights, states)
        return states.T * np.exp(exponents - logsumexp(exponents)) @ states

    return beside("Gibbs enumeration", f"N={size}", memory.gibbs, "NumPy", once(plain))


def whole_process(feature, **job):
    seconds, peak = process("-c", HUGE.format(**job))
    case = f"N={job['size']:,}, p={job['count']:,}, {job['cues']} cues; whole process, input included"
    return Row(feature, case, seconds, peak_mb=peak)


def rows():
    yield whole_process("Hebb, store and recall", rule="hebb", count=5000, size=50_000, cues=20)
    yield whole_process(
        "Pseudo-inverse of 256×256 pictures", rule="pseudo-inverse", count=100, size=65_536, cues=100
    )
    yield from hebbian()
    yield from variants()
    yield from crossbar(25, 75)
    yield from crossbar(250, 750)
    yield from two_state(15, 190, 50, None)
    yield from two_state(150, 1900, 150, 0.5)
    yield from analog(110, 300, 100, np.float32, 100)
    yield from analog(100, 2000, 300, np.float32, 15)
    yield from analog(400, 1000, 16, np.float32, 100)
    yield from analog(400, 1000, 150, np.float64, 50)
    yield from analog(1100, 3000, 300, np.float32, 30)
    yield from (
        dense(3, 300, 90),
        dense(3, 3000, 300),
        dense("exponential", 700, 30),
        dense("exponential", 20_000, 50),
    )
    yield from (enumeration(13), enumeration(19))
