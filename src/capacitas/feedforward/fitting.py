"""Fitting a classifier: one committee for each pair of classes."""

from __future__ import annotations

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from scipy.special import expit

from capacitas.core.arrays import Array, Floats, Signs, finite_matrix
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.core.seeds import settle_seed
from capacitas.feedforward.classifier import Classifier, cached_runs
from capacitas.feedforward.learners import Learner, choose_learner
from capacitas.feedforward.learners.anneal import Anneal, soft_fit
from capacitas.feedforward.machine import Machine
from capacitas.feedforward.models import Committee
from capacitas.feedforward.training import checked_attempt
from capacitas.numerics.whitening import principal_axes

MAX_CLASSES = 200

_NO_VARIANCE = 1e-10
_LEAST_SHARE = 0.2
_SOFTNESS = 0.01  # rows of each class
_WEIGHT_NORM = 3.0  # sets how soon tanh turns a machine's field into a whole vote


def fit_classifier(
    X: ArrayLike,
    y: Array,
    *,
    hidden: int = 3,
    wiring: str = "full",
    learner: Learner | str = "anneal",
    seed: int | None = None,
) -> Classifier:
    """Fit one committee to each pair of the classes in `y`, on standardised and partly whitened inputs.

    `anneal` runs its schedule for classifying, which allows for wrong labels. Any other learner tries to
    store every row of each pair, as it does in `learn`.
    """
    model = Committee(hidden=hidden, wiring=wiring)
    machine, method = model.machine, choose_learner(model.machine, learner)
    if obstacle := machine.uncovered(["real"]):
        raise CapacitasError(f"The classifier cannot take this wiring: {obstacle}.")
    if isinstance(method, Anneal) and method.changed():
        raise CapacitasError(
            f"The options of {method} are for storing patterns, and classifying has a fixed schedule. "
            "Use plain 'anneal'."
        )
    inputs = finite_matrix(X, "X")
    classes, codes = _classes(y)
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    pairs = list(combinations(members, 2))
    count, size = inputs.shape
    per_unit = machine.inputs_per_unit(size)
    training = method.bytes_needed(machine, sum(sorted(map(len, members))[-2:]), size + machine.blocks)
    require_bytes(
        8 * count * size + 32 * size * min(count, per_unit) + 8 * len(pairs) * hidden * per_unit + training,
        f"Fitting {count:,} rows of {size:,} inputs",
        "Use fewer rows or columns.",
    )
    seed = settle_seed(seed)

    blocks = np.split(inputs, machine.blocks, axis=1)
    frames = [_Frame(block) for block in blocks]
    width = min(count, per_unit) + 1
    rows = np.empty((count, machine.blocks * width), dtype=np.float32)
    for frame, block, prepared in zip(frames, blocks, np.split(rows, machine.blocks, axis=1), strict=True):
        frame.prepare(block, prepared)
    found = np.empty((len(pairs), hidden, width))
    for place, (pair, rng) in enumerate(
        zip(pairs, np.random.default_rng(seed).spawn(len(pairs)), strict=True)
    ):
        chosen = np.sort(np.concatenate(pair)) if len(pairs) > 1 else slice(None)
        labels = np.where(codes[chosen] == codes[pair[1][0]], np.int8(1), np.int8(-1))
        if isinstance(method, Anneal):
            found[place] = _soft_machine(machine, rows[chosen], labels, rng)
        else:
            found[place] = checked_attempt(method, machine, rows[chosen], labels, rng).weights
    found *= _WEIGHT_NORM / np.maximum(np.linalg.norm(found, axis=2, keepdims=True), 1e-300)
    groups = zip(frames, np.split(found[:, :, :-1], machine.blocks, axis=1), strict=True)
    weights = np.concatenate([group @ frame.basis.T for frame, group in groups], axis=1)
    centre = np.concatenate([frame.centre for frame in frames])
    return Classifier(model, method, seed, classes, centre, weights, found[:, :, -1].copy())


def _soft_machine(machine: Machine, rows: Array, labels: Signs, rng: np.random.Generator) -> Floats:
    """The weights for one pair of classes, each unit's intercept last.

    A rare class would pass for wrong labels. So its rows are repeated until they are a fifth of all, and
    the intercepts are then moved to where a logistic fit to the rows as given puts the boundary.
    """
    rare = np.flatnonzero(labels == (1 if labels.mean() < 0 else -1))
    lacking = int((_LEAST_SHARE * len(labels) - len(rare)) / (1 - _LEAST_SHARE))
    if lacking <= 0:
        return soft_fit(machine, rows, labels, rng)
    repeated = np.append(np.arange(len(labels)), np.resize(rare, lacking))
    weights = soft_fit(machine, rows[repeated], labels[repeated], rng)
    weights /= np.linalg.norm(weights, axis=1, keepdims=True)
    ones = rows.reshape(len(rows), machine.blocks, -1)[:, :, -1]  # the input 1, as each row's scaling left it
    weights[:, -1] -= _boundary(np.median(machine.fields(weights, rows) / ones, axis=1), labels)
    return weights


def _boundary(scores: Floats, labels: Signs) -> float:
    """Where a logistic curve in the score passes one half. Slightly soft labels keep its slope finite."""
    ups = np.count_nonzero(labels > 0)
    targets = np.where(labels > 0, 1 - _SOFTNESS / ups, _SOFTNESS / (len(labels) - ups))
    design = np.column_stack([scores, np.ones(len(scores))])

    def loss(line: Floats) -> tuple[float, Floats]:
        logits = design @ line
        return float(np.logaddexp(0, logits).sum() - targets @ logits), (expit(logits) - targets) @ design

    slope, offset = minimize(
        loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(1e-3, None), (None, None)]
    ).x
    return float(-offset / slope)


def _classes(labels: Array) -> tuple[Array, Array]:
    """The sorted classes, and the place of each label among them."""
    classes = (
        np.array(sorted(set(labels.tolist())), dtype=object) if labels.dtype == object else np.unique(labels)
    )
    if len(classes) < 2:
        raise CapacitasError(f"The labels hold only one class, {classes.tolist()[0]!r}. Give at least two.")
    if len(classes) > MAX_CLASSES:
        raise CapacitasError(
            f"The labels hold {len(classes):,} classes, and the limit is {MAX_CLASSES}. "
            "Check that they are classes, not measurements or row names."
        )
    return classes, np.searchsorted(classes, labels)


class _Frame:
    """One receptive field's way into the coordinates that are learned in: (x − centre) @ basis.

    Columns are standardised, each principal axis is divided by √(λ + floor), so that the axes of small
    variance λ stay small, and the mean square is brought to 1.
    """

    def __init__(self, inputs: Array) -> None:
        count, size = inputs.shape
        parts = list(cached_runs(count, size))
        low, high = inputs.min(axis=0).astype(np.float64), inputs.max(axis=0).astype(np.float64)
        self.centre = sum((inputs[part].astype(np.float64) / count).sum(axis=0) for part in parts)
        # Scaling by the range first keeps the squares finite. A column that varies only by rounding gets 0.
        varies = high - low > np.maximum(1e-14 * np.abs(high), 1e-290)
        gains = np.divide(1, high - low, out=np.zeros(size), where=varies)
        squares = sum(np.square((inputs[part] - self.centre) * gains).sum(axis=0) for part in parts)
        gains /= np.sqrt(np.where(varies, squares, 1))

        # Weights stay in the span of the rows: the rest would keep its random start, and add noise.
        variances, axes = principal_axes(lambda part: (inputs[part] - self.centre) * gains, count, size)
        axes *= np.sign(axes.T @ np.cos(np.arange(size)))  # rounding must not decide which way an axis points
        missing = min(count, size) - len(variances)
        variances, axes = np.pad(variances, (missing, 0)), np.pad(axes, ((0, 0), (missing, 0)))
        floor = 1 + 10 * size / count  # with few rows, most of the spread of the variances is chance
        shrink = np.where(variances > _NO_VARIANCE, 1 / np.sqrt(variances + floor), 0)
        level = np.sqrt(count / max(np.mean(variances * shrink**2), _NO_VARIANCE))
        self.basis: Floats = axes * (level * shrink) * gains[:, None]

    def prepare(self, inputs: Array, rows: Array) -> None:
        """Fill `rows` with the inputs in these coordinates and a 1 for the intercept, at unit norm."""
        for part in cached_runs(*inputs.shape):
            rows[part, :-1] = (inputs[part] - self.centre) @ self.basis
            rows[part, -1] = 1
            rows[part] /= np.sqrt(np.einsum("pn,pn->p", rows[part], rows[part]))[:, None]
