"""`manifold_capacity` on a stand-in for a network's layer, beside SciPy's non-negative least squares."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import nnls

import capacitas as cap
from benchmarks.harness import Row, peak_mb, process, timed

TITLE = "Manifold capacity"
DRAWS = 200
ours = partial(cap.manifold_capacity, seed=0, workers=1, progress=False)
fixed = partial(ours, precision=1e-9, max_trials=DRAWS)


def layer(classes=50, points=50, features=2000, latent=200):
    """Rectified random features of Gaussian clouds whose variances fall as 1/i."""
    rng = np.random.default_rng(0)
    scales = 1 / np.sqrt(np.arange(1, latent + 1))
    codes = rng.standard_normal((classes, 1, latent)) + 0.6 * rng.standard_normal((classes, points, latent))
    X = (codes * scales).reshape(-1, latent) @ rng.standard_normal((latent, features))
    return np.maximum(X, 0, out=X), np.repeat(np.arange(classes), points)


def scipy_cone(X, y, draws):
    """N* with one call of `nnls` a draw."""
    rng, centred = np.random.default_rng(0), X - X.mean(axis=0)
    rows = np.column_stack([centred, np.full(len(X), 10 * np.sqrt(centred.var(axis=0).sum()))])
    signs = rng.choice([-1.0, 1.0], (draws, y.max() + 1))
    fits = [nnls(rows.T * sign[y], rng.standard_normal(rows.shape[1]))[0] for sign in signs]
    return np.count_nonzero(fits) / draws


def scipy_mean_field(X, y):
    """Each class's 1/α, radius and dimension, with one call of `nnls` a draw."""
    rng, origin, found = np.random.default_rng(0), X.mean(axis=0), []
    for label in np.unique(y):
        cloud = X[y == label] - origin
        centre = cloud.mean(axis=0)
        left, values, _ = np.linalg.svd((cloud - centre) / np.linalg.norm(centre), full_matrices=False)
        offsets = left * values
        columns = np.vstack([offsets.T, np.ones(len(cloud))])
        for field in rng.standard_normal((DRAWS, len(columns))):
            weights = nnls(columns, field)[0]
            projection = columns @ weights
            anchor = (
                projection[:-1] / projection[-1]
                if weights.any()
                else offsets[(offsets @ field[:-1]).argmax()]
            )
            square = anchor @ anchor
            found.append((projection @ projection, square, (anchor @ field[:-1]) ** 2 / square))
    return np.reshape(found, (-1, DRAWS, 3)).mean(axis=1)


def once(call):
    return timed(call, warm=False, most=1)


def rows():
    X, y = layer()
    case, cone = f"50 × 50 × 2,000 ({X.nbytes / 1e6:.0f} MB), {DRAWS} draws", partial(fixed, X, y)
    ours(*layer(4, 5, 20), method="simulation", precision="20%")  # compiles
    seconds, peer = timed(cone, warm=False, budget=3), once(partial(scipy_cone, X, y, 8)) * DRAWS / 8
    yield Row("cone", case, seconds, "SciPy `nnls`, from 8 draws", peer, 100, peak_mb(cone))
    peer = timed(partial(scipy_mean_field, X, y), warm=False, budget=1.5)
    for title, check in (("mean field, `check=False`", False), ("mean field, checked by the cone", True)):
        run = partial(fixed, X, y, method="mean-field", check=check)
        yield Row(title, case, timed(run, warm=False), "SciPy `nnls`, unchecked", peer, 5, peak_mb(run))
    for precision, words in (("3%", "a standard error of 1.5%"), ("1.5%", "±1.5% at 95%")):
        run = partial(ours, X, y, method="simulation", precision=precision)
        yield Row("simulation", f"the same data, to {words}", once(run), "the cone", seconds, 1 / 3)
    yield large_row(50, 500, 2000, draws=24)
    yield large_row(10, 2500, 200, draws=DRAWS, latent=20)
    yield large_row(20, 25, 100_000, draws=DRAWS)
    for features in (200, 2000):
        yield command_row(50, 50, features)
    balls = cap.Balls(dimension=10, radius=0.5)
    yield Row("balls, theory", "10 axes", timed(partial(cap.predict, balls)))
    for size in (20, 200):
        run = partial(cap.measure, balls, size, precision="5%", seed=0, workers=1, progress=False)
        yield Row("balls, measured", f"N={size}, to ±5%", once(run))


def command_row(*shape):
    with tempfile.TemporaryDirectory() as folder:
        path, (X, y) = Path(folder) / "layer.npz", layer(*shape, latent=50)
        np.savez(path, X=X, y=y)
        options = "--label", "y", "--seed", 0, "--workers", 1
        seconds, peak = process("-m", "capacitas", "manifolds", path, *options)
    case = f"{' × '.join(f'{n:,}' for n in shape)}, to ±1%, whole process"
    return Row("cone", case, seconds, peak_mb=peak, interface="command")


def large_row(*shape, draws, latent=200):
    X, y = layer(*shape, latent)
    case, found = f"{' × '.join(f'{n:,}' for n in shape)} ({X.nbytes / 1e6:.0f} MB), {draws} draws", []
    seconds = once(lambda: found.append(fixed(X, y, max_trials=draws)))
    assert found[0].alpha
    return Row("cone", case, seconds, peak_mb=peak_mb(partial(fixed, X, y, max_trials=8)))
