"""Limited-memory BFGS in the precision of its start. SciPy's works in float64, with more passes a step."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator

from scipy.linalg import get_blas_funcs

from capacitas.core.arrays import Array

_MEMORY, _HALVINGS = 10, 25


def descent(
    objective: Callable[[Array], tuple[float, Array, Array]], point: Array, first_step: float
) -> Iterator[tuple[Array, float]]:
    """Each new point with its value, until rounding leaves no step that lowers it.

    `objective` gives the value at a vector, the gradient, and how far each entry should move beside the
    others. `first_step` times that is a guess at the inverse curvature.
    """
    add = get_blas_funcs("axpy", (point,))
    history: deque[tuple[Array, Array, float]] = deque(maxlen=_MEMORY)
    (value, gradient, ease), stretch = objective(point), first_step
    while True:
        step, shares = -gradient, []
        for moved, turned, curvature in reversed(history):
            shares.append(float(moved @ step) / curvature)
            add(turned, step, a=-shares[-1])
        step *= stretch * ease
        for moved, turned, curvature in history:
            add(moved, step, a=shares.pop() - float(turned @ step) / curvature)
        slope = float(step @ gradient)
        for _ in range(_HALVINGS):
            trial = point + step
            lower, next_gradient, ease = objective(trial)
            if lower < value + 1e-4 * min(slope, 0):
                break
            step, slope = step / 2, slope / 2
        else:
            return
        turned = next_gradient - gradient
        if (curvature := float(step @ turned)) > 0 and (square := float(turned @ (ease * turned))):
            history.append((step, turned, curvature))
            stretch = curvature / square
        point, value, gradient = trial, lower, next_gradient
        yield point, value
