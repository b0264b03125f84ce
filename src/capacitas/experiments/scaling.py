"""Finite-size scaling: extending measured capacities to infinite size, or another parameter to zero."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.spec import Positive, checked
from capacitas.core.text import with_error
from capacitas.experiments.fit import Z95
from capacitas.experiments.measurement import Measurement
from capacitas.numerics.line import weighted_line

CAVEAT = "The interval is statistical: it does not cover the choice of the fitted form."
_FEWEST_POINTS, _LEAST_RATIO, _FALSE_ALARM = 3, 2.0, 1e-3


@dataclass(frozen=True)
class Extrapolation:
    """The limit `alpha` of a straight-line fit, with its 95% interval. `form` states the fit."""

    alpha: float
    low: float
    high: float
    slope: float
    form: str
    chi_square: float
    degrees_of_freedom: int
    parameters: Mapping[str, Any] = field(repr=False)
    note: str = CAVEAT

    def __str__(self) -> str:
        return f"alpha = {with_error(self.alpha, self.high - self.alpha)}, from {self.form}. {self.note}"


def parameter_named(name: str, measurements: Iterable[Measurement]) -> str:
    """The full name of a parameter, so that ``epsilon`` finds ``learner.epsilon``."""
    known = dict.fromkeys(key for measurement in measurements for key in measurement.parameters)
    matches = [name] if name in known else [key for key in known if key.endswith(f".{name}")]
    if len(matches) != 1:
        raise unknown("parameter", name, matches or known)
    return matches[0]


def series(measurements: Iterable[Measurement], along: str) -> list[list[Measurement]]:
    """The measurements that have the parameter `along`, grouped so that only it and the seed vary."""
    groups: dict[Any, list[Measurement]] = {}
    for measurement in measurements:
        if along in (parameters := measurement.parameters):
            fixed = sorted((key, value) for key, value in parameters.items() if key != along)
            groups.setdefault((measurement.version, *fixed), []).append(measurement)
    return [sorted(group, key=lambda member: member.parameters[along]) for group in groups.values()]


def extrapolate(
    measurements: Iterable[Measurement], *, against: str = "size", exponent: float = 0.5
) -> Extrapolation:
    """Fit ``alpha = limit + slope·N^−exponent`` to measurements that differ only in size.

    With another parameter as `against`, fit a line in its power `exponent` and extend it to zero:
    ``against="epsilon"`` is the extrapolation in √ε of Fig. 12 of Engel et al.

    Refuses fewer than three values, values within a factor of two, and points that reject the form.
    """
    from scipy.special import chdtrc

    given = list(measurements)
    exponent, key = checked("exponent", exponent, Positive), parameter_named(against, given)
    groups = series(given, key)
    if len(groups) > 1 or len(groups[0]) < len(given):
        raise CapacitasError(f"The measurements differ in more than {against}. Pass one series at a time.")
    usable = [m for m in {(m.parameters[key], m.seed): m for m in given}.values() if m.alpha is not None]
    values = np.array([m.parameters[key] for m in usable])
    if len(set(values)) < _FEWEST_POINTS:
        raise CapacitasError(
            f"Extrapolation needs a capacity at {_FEWEST_POINTS} or more values of {against}, "
            f"and has {len(set(values))}."
        )
    if values.dtype.kind not in "if" or not 0 <= values.min() * _LEAST_RATIO <= values.max():
        raise CapacitasError(f"Extrapolation needs positive values of {against} that span a factor of two.")

    power = -exponent if key == "size" else exponent
    alphas, half_widths = np.array([(m.alpha, m.half_width) for m in usable], dtype=float).T
    (slope, limit), (_, error), chi_square = weighted_line(values**power, alphas, half_widths / Z95)
    freedom, variable = len(usable) - 2, f"{'N' if key == 'size' else against}^{power:g}"
    if chdtrc(freedom, chi_square) < _FALSE_ALARM:
        raise CapacitasError(
            f"The capacities do not lie on a line in {variable} (chi-square {chi_square:.1f}, "
            f"{freedom} degrees of freedom). Drop the points furthest from the limit, or change exponent."
        )
    half_width = Z95 * float(error)
    if half_width >= limit:
        raise CapacitasError(f"These values of {against} leave the limit undetermined. Widen their range.")
    form = f"alpha = {limit:.4g} {'+' if slope >= 0 else '-'} {abs(slope):.3g} {variable}"
    fixed = {name: value for name, value in usable[0].parameters.items() if name != key}
    alpha = float(limit)
    return Extrapolation(
        alpha, alpha - half_width, alpha + half_width, float(slope), form, chi_square, freedom, fixed
    )
