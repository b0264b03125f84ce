"""Feedforward theory through its public calls, with every cache of results cleared before each run."""

import math
import sys

import numpy as np
from scipy import integrate, optimize, special

import capacitas as cap
from benchmarks.harness import Row, peak_mb, process, timed
from capacitas.feedforward import theory
from capacitas.numerics.gaussian import hermite

TITLE = "Feedforward theory"


def fresh(call, *arguments):
    def run():
        for name, module in list(sys.modules.items()):
            if name.startswith(("capacitas.feedforward.theory.", "capacitas.numerics.grids")):
                for value in vars(module).values():
                    if hasattr(value, "cache_clear") and value.__module__.startswith("capacitas."):
                        value.cache_clear()
        return call(*arguments)

    return run


def quad_capacity(hidden):
    """The replica-symmetric capacity by adaptive quadrature, on a range that suits K."""
    half = hidden // 2

    def integrand(t):
        return t * t * math.exp(-t * t / 2) * special.betainc(half, half + 1, special.ndtr(-t))

    value = integrate.quad(integrand, 0, min(10, 15 / math.sqrt(hidden)), epsabs=0, epsrel=1e-10)[0]
    return math.sqrt(2 * math.pi) / (hidden * value)


def product_rule_curve(loads):
    """The entropy of the K=3 tree on a Gauss–Hermite product rule, minimised at each load."""
    z, w = hermite(48)

    def entropy(q, alpha):
        one, two, three = np.ix_(*[special.ndtr(z * math.sqrt(q / (1 - q)))] * 3)
        right = one * two + (one + two - 2 * one * two) * three
        return math.log1p(-q) / 2 + q / (2 * (1 - q)) + alpha * np.log(right + 1e-300) @ w @ w @ w

    return [optimize.minimize_scalar(entropy, bounds=(0, 0.99), args=(alpha,)).x for alpha in loads]


def once(feature, case, call, *arguments, target=None, memory=True):
    """A call that takes long enough to be timed by one run."""
    run = fresh(call, *arguments)
    seconds = timed(run, warm=False, budget=0.3)
    return Row(feature, case, seconds, target=target, peak_mb=peak_mb(run) if memory else None)


def rows():
    rng = np.random.default_rng(0)
    tables = {hidden: cap.BooleanMachine(hidden, rng.choice([-1, 1], 2**hidden)) for hidden in (3, 5, 10)}
    cap.predict(tables[3], "1rsb")  # imports and compiles
    for hidden in (3, 1001, 1_000_001):
        model = cap.Committee(hidden)
        yield Row("RS committee", f"K={hidden}", timed(fresh(cap.predict, model, "rs")))
    model = cap.Committee(1001)
    ours, baseline = timed(lambda: cap.predict(model, "rs")), timed(lambda: quad_capacity(1001))
    yield Row("RS committee", "K=1001, with its checks", ours, "scipy.integrate.quad, bare", baseline)
    script = "import capacitas as c; c.predict(c.Committee(3), 'rs')"
    seconds, peak = process("-c", script)
    yield Row("RS committee", "K=3, whole process", seconds, target=1.5, peak_mb=peak)
    for hidden in (5, 11):
        seconds, peak = process("-m", "capacitas", "predict", "committee", "--hidden", hidden)
        yield Row("every quick level", f"K={hidden}", seconds, peak_mb=peak, interface="command")
    for hidden, target in ((3, 1), (5, 1), (9, 10), (21, 60)):
        yield once("1RSB committee", f"K={hidden}", cap.predict, cap.Committee(hidden), "1rsb", target=target)
    for model in (cap.Perceptron(-1), cap.WideCommittee()):
        yield once("full RSB", str(model), cap.predict, model, "full-rsb", target=1)
    for hidden, level, target in ((3, "2rsb", 0.3), (3, "full-rsb", 3), (5, "2rsb", 60)):
        yield once(
            "more steps", f"K={hidden}, {level}", cap.predict, cap.Committee(hidden), level, target=target
        )
    for hidden, level in ((5, "full-rsb"), (7, "2rsb")):
        yield once(
            "more steps", f"K={hidden}, {level}", cap.predict, cap.Committee(hidden), level, memory=False
        )
    run = fresh(theory.overlap_curve, cap.Committee(3))
    seconds, loads = timed(run), run().alpha
    yield Row("q(α) curve", "K=3, 50 points", seconds, target=1, peak_mb=peak_mb(run))
    baseline = timed(lambda: product_rule_curve(loads), warm=False)
    yield Row(
        "q(α) curve", "K=3, 50 points", seconds, "Gauss–Hermite product rule (less accurate)", baseline, 2
    )
    for hidden in (3, 21):
        yield once("RS state", f"K={hidden}, α=2", cap.order_parameters, cap.Committee(hidden), 2)
        yield once("zero entropy", f"K={hidden}", cap.predict, cap.Committee(hidden, weight_type="binary"))
    yield once("instability", "K=3", theory.instability_load, cap.Committee(3))
    yield once("1RSB state", "K=3, α=2.5", cap.order_parameters, cap.Committee(3), 2.5, "1rsb", memory=False)
    for hidden in (3, 10):
        yield once(
            "RS truth table", f"K={hidden}, random", cap.predict, tables[hidden], "rs", memory=hidden < 10
        )
    for hidden in (3, 5):
        yield once(
            "1RSB truth table", f"K={hidden}, random", cap.predict, tables[hidden], "1rsb", memory=False
        )
    for hidden in (3, 101):
        yield once("RS full wiring", f"K={hidden}", cap.predict, cap.Committee(hidden, "full"), "rs")
    yield once(
        "RS state, full wiring", "K=3, α=18", cap.order_parameters, cap.Committee(3, "full"), 18, memory=False
    )
    yield once("1RSB parity", "K=1001", cap.predict, cap.Parity(1001))
    yield once("1RSB wide committee", "a caller's tanh", cap.predict, cap.WideCommittee(np.tanh), "1rsb")
    for hidden in (9, 101):
        model = cap.Committee(hidden)
        ours, baseline = (
            timed(fresh(call, model)) for call in (cap.sequential_capacity, theory.sequential_programme)
        )
        yield Row("sequential capacity", f"K={hidden}", ours, "linear programme (HiGHS)", baseline, 2)
