"""The paper's learners, the exact perceptron and the observables, each through its public call."""

import warnings
from functools import partial

import numpy as np
from scipy.optimize import linprog, nnls
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

import capacitas as cap
from benchmarks.harness import ALL_CORES, Row, peak_mb, process, timed
from benchmarks.numpy_ala import numpy_ala
from capacitas.feedforward import observables

TITLE = "Least action, exact, sequential and back-propagation"
TREE = cap.Committee(hidden=3)


def random_sets(count, size, seeds=5, dtype=np.float32, order="C"):
    for seed in range(seeds):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((count, size), dtype=np.float32)
        yield np.asarray(np.sign(X) if dtype == np.int8 else X, dtype, order), rng.choice([-1, 1], count)


def learner(model, name):
    return partial(cap.learn, model, learner=name, seed=0)


def mean_time(call, sets):
    """The mean over the sets of each one's best time."""
    call(*sets[0])
    return float(np.mean([timed(partial(call, X, y), warm=False, budget=0.1) for X, y in sets]))


def versus(feature, case, sets, ours, baseline, theirs, target):
    sets = list(sets)
    seconds = mean_time(ours, sets)
    return Row(
        feature, case, seconds, baseline, mean_time(theirs, sets), target, peak_mb(partial(ours, *sets[0]))
    )


def ala_rows():
    for size, target in ((150, 30), (600, 10), (2400, 3)):
        sets, baseline = random_sets(round(1.8 * size), size), partial(numpy_ala, hidden=3)
        yield versus(
            "`ala`", f"K=3 tree, N={size}, α=1.8", sets, learner(TREE, "ala"), "NumPy ALA", baseline, target
        )
    yield versus(
        "`ala`",
        "K=3 tree, N=2400, α=1.8",
        random_sets(4320, 2400, 1),
        learner(TREE, "ala"),
        "its Gram matrices alone",
        gram_matrices,
        0.5,
    )
    for hidden, size, alpha, dtype, order in (
        (1, 333, 1.7, np.float64, "C"),
        (3, 147, 2.3, np.float32, "C"),
        (7, 1001, 1.7, np.int8, "C"),
        (21, 1113, 1.5, np.float64, "F"),
    ):
        case = f"K={hidden} tree, N={size}, α={alpha}, {np.dtype(dtype)}, order {order}"
        sets, ours = (
            random_sets(round(alpha * size), size, 2, dtype, order),
            learner(cap.Committee(hidden=hidden), "ala"),
        )
        yield versus("`ala`", case, sets, ours, "NumPy ALA", partial(numpy_ala, hidden=hidden), 2)


def gram_matrices(X, y):
    return [block @ block.T for block in np.split(X, 3, axis=1)]


def step_time(model, kind, X, y):
    """The time of a step: that of a whole run, less that of a run of one step."""
    one, whole = (partial(learner(model, kind(steps=most)), X, y) for most in (1, 30 * len(y)))
    return (timed(whole) - timed(one)) / (whole().steps - 1)


def step_rows():
    """Each machine is near its learner's capacity, and all have the same number of patterns."""
    for count in (294, 3006):
        (data,) = random_sets(count, count // 2, 1)
        (parity_data,) = random_sets(count, 3 * round(count / 3.5 / 3), 1)
        ala = step_time(TREE, cap.ALA, *data)
        for feature, seconds in (
            ("`lla`", step_time(TREE, cap.LLA, *data)),
            ("`lla`, worst first", step_time(TREE, partial(cap.LLA, order="worst"), *data)),
            ("`ala`, parity", step_time(cap.Parity(hidden=3), cap.ALA, *parity_data)),
        ):
            yield Row(f"A step of {feature}", f"K=3 tree, p={count}", seconds, "a step of `ala`", ala, 0.9)


def by_highs(X, y):
    """Is the origin in the hull? This form is reliable near capacity, unlike Aw ≥ 1."""
    lifted = np.vstack([X.T * y, np.ones(len(y))])
    return linprog(np.zeros(len(y)), A_eq=lifted, b_eq=np.eye(len(lifted))[-1], method="highs")


def by_nnls(X, y):
    lifted = np.vstack([X.T * y, np.ones(len(y))])
    return nnls(lifted, np.eye(len(lifted))[-1])


def sequential_by_nnls(X, y):
    lead = np.zeros(len(y))
    for block in np.split(X, 3, axis=1):
        order, low, high = np.argsort(lead, kind="stable"), 0, len(y) + 1
        while low + 1 < high:
            chosen = order[: (low + high) // 2]
            shares, distance = by_nnls(block[chosen], y[chosen])
            if distance > 1e-9:
                low, weights = len(chosen), (shares * y[chosen]) @ block[chosen]
            else:
                high = len(chosen)
        lead += np.sign(y * (block @ weights))
    return lead.min() > 0


def exact_rows():
    exact = learner(cap.Perceptron(), "exact")
    yield versus("`exact`", "N=400, p=800", random_sets(800, 400), exact, "SciPy HiGHS", by_highs, 12)
    for count, size, dtype, order in (
        (202, 101, np.float32, "C"),
        (800, 400, np.float64, "C"),
        (1900, 1001, np.int8, "F"),
    ):
        case, sets = (
            f"N={size}, p={count}, {np.dtype(dtype)}, order {order}",
            random_sets(count, size, 2, dtype, order),
        )
        yield versus("`exact`", case, sets, exact, "SciPy `nnls`", by_nnls, 2)
    for size in (99, 999):
        sets, case = random_sets(round(1.3 * size), size, 2), f"K=3 tree, N={size}, α=1.3"
        yield versus(
            "`sequential`",
            case,
            sets,
            learner(TREE, "sequential"),
            "bisection with `nnls`",
            sequential_by_nnls,
            2,
        )


def by_mlp(X, y, hidden):
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        MLPClassifier(
            [hidden], "tanh", batch_size=len(y), max_iter=300, n_iter_no_change=300, shuffle=False
        ).fit(X, y)


def backprop_products(X, y, hidden):
    weights = np.ones((hidden, X.shape[1]), dtype=np.float32)
    for _ in range(300):
        (weights @ X.T) @ X


def backprop_rows():
    for hidden, size in ((3, 61), (9, 201)):
        ours = learner(cap.Committee(hidden=hidden, wiring="full"), cap.Backprop(steps=300))
        case = f"K={hidden} full, N={size}, 4 patterns a weight"
        for baseline, theirs, target in (
            ("scikit-learn MLP", by_mlp, None),
            ("its matrix products alone", backprop_products, 0.5),
        ):
            sets = random_sets(4 * hidden * size, size, 1)
            yield versus(
                "`backprop`, 300 steps", case, sets, ours, baseline, partial(theirs, hidden=hidden), target
            )


def observable_rows():
    for hidden, size in ((3, 49), (21, 101)):
        ((X, y),) = random_sets(hidden * size, size, 1)
        model, case = cap.Committee(hidden=hidden, wiring="full"), f"K={hidden} full, N={size}"
        solutions = [cap.learn(model, X, y, "ala:start=gaussian,steps=5000", seed=seed) for seed in range(4)]
        for name, arguments in (
            ("local_fields", (solutions[0], X, y)),
            ("embedding_strengths", solutions[:1]),
            ("unit_correlations", solutions[:1]),
            ("overlaps", [solutions]),
        ):
            call = partial(getattr(observables, name), *arguments)
            yield Row(f"`{name}`", case, timed(call), peak_mb=peak_mb(call))


LARGE = """
import numpy as np, capacitas as cap
rng = np.random.default_rng(0)
X, y = rng.standard_normal((14_999, 9_999), dtype=np.float32), rng.choice([-1, 1], 14_999)
assert cap.learn(cap.Committee(hidden=3), X, y, "ala").solved
"""


def large_rows():
    seconds, resident = process("-c", LARGE, env=ALL_CORES)
    yield Row("`ala`, whole process", "K=3 tree, N=9,999, α=1.5, two threads", seconds, peak_mb=resident)


def rows():
    for part in (ala_rows, step_rows, exact_rows, backprop_rows, observable_rows, large_rows):
        yield from part()
