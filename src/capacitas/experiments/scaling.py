"""Finite-size scaling: extending measured capacities to infinite size, or another parameter to zero."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import chdtrc

from capacitas.core.arrays import Floats
from capacitas.core.errors import CapacitasError, unknown
from capacitas.core.spec import Positive, checked
from capacitas.core.text import Shown, with_error
from capacitas.core.theory import Prediction, predict
from capacitas.experiments.fit import Z95
from capacitas.experiments.measurement import Measurement
from capacitas.experiments.theorist import question_of
from capacitas.numerics.line import weighted_line

_EXPONENTS = [step / 20 for step in range(10, 21)]
_FEWEST_POINTS, _LEAST_RATIO, _FALSE_ALARM = 3, 2.0, 1e-3


@dataclass(frozen=True)
class Extrapolation(Shown):
    """A capacity at infinite size, from `extrapolate`.

    Attributes
    ----------
    alpha, low, high
        The limit, in patterns per input, and its 95% interval.
    form
        The fitted lines that give the two ends of the interval, as text.
    slope, chi_square, degrees_of_freedom
        Those of the line that fits best.
    parameters
        What the measurements share.
    note
        What the interval covers.
    theory
        The best quick `Prediction` for the same model, if there is one.

    Examples
    --------
    >>> study = {"seed": 0, "experiment": [{"model": "perceptron", "size": [8, 16, 32], "precision": "3%"}]}
    >>> limit = cap.extrapolate(cap.run(study, workers=1, progress=False))
    >>> limit.low < limit.theory.alpha < limit.high
    True
    """

    alpha: float
    low: float
    high: float
    slope: float
    form: str
    chi_square: float
    degrees_of_freedom: int
    parameters: Mapping[str, Any] = field(repr=False)
    note: str = field(repr=False)
    theory: Prediction | None = field(default=None, repr=False)

    def __str__(self) -> str:
        theory = f" Theory: {self.theory.alpha:.4g} ({self.theory.kind})." if self.theory else ""
        return (
            f"alpha = {with_error(self.alpha, self.high - self.alpha)}, from {self.form}. {self.note}{theory}"
        )


def parameter_named(name: str, measurements: Iterable[Measurement]) -> str:
    """The full name of a parameter, so that ``epsilon`` finds ``learner.epsilon``."""
    known = dict.fromkeys(key for measurement in measurements for key in measurement.parameters)
    matches = [name] if name in known else [key for key in known if key.endswith(f".{name}")]
    if len(matches) != 1:
        raise unknown("parameter", name, matches or known)
    return matches[0]


def size_limits(
    measurements: Iterable[Measurement],
) -> Iterator[tuple[list[Measurement], Extrapolation | None]]:
    """Each series of sizes that has a capacity, with its limit unless `extrapolate` refuses it."""
    for group in series([m for m in measurements if m.alpha is not None], "size"):
        try:
            yield group, _extrapolated(group, "size", None)
        except CapacitasError:
            yield group, None


def series(measurements: Iterable[Measurement], along: str) -> list[list[Measurement]]:
    """The measurements that have the parameter `along`, grouped so that only it and the seed vary."""
    groups: dict[Any, list[Measurement]] = {}
    for measurement in measurements:
        if along in (parameters := measurement.parameters):
            # The size follows from the inputs a unit, where those were given.
            tied = "inputs_per_unit" if along == "size" else "size" if measurement.inputs_per_unit else None
            fixed = sorted((key, value) for key, value in parameters.items() if key not in (along, tied))
            groups.setdefault((measurement.behaviour, *fixed), []).append(measurement)
    return [sorted(group, key=lambda member: member.parameters[along]) for group in groups.values()]


def extrapolate(
    measurements: Iterable[Measurement], *, against: str = "size", exponent: float | None = None
) -> Extrapolation:
    """Estimate the capacity at infinite size, from measurements that differ only in size.

    It fits ``alpha = limit + slope·N^−exponent``. The exponent is seldom known, so by default each one from
    1/2 to 1 is fitted, and the interval covers all that the points allow. It refuses fewer than three sizes,
    sizes within a factor of two, and points that lie on none of the lines.

    Parameters
    ----------
    measurements
        Three or more results of `measure`, or the `Results` of a study.
    against
        The parameter in which they differ. Any other than the size is extended to zero, along a line in its
        power `exponent`. ``against="epsilon", exponent=0.5`` gives the capacity of `ALA` if it never gave up.
    exponent
        Fit only this exponent. The interval is then purely statistical.

    Returns
    -------
    Extrapolation
        The limit as `alpha`, with its 95% interval from `low` to `high`.

    References
    ----------
    Engel et al. (1992), Fig. 12, extend the capacity along a line in √ε.

    Examples
    --------
    >>> quiet = {"precision": 0.1, "seed": 0, "workers": 1, "progress": False}
    >>> found = [cap.measure(cap.Perceptron(), size, **quiet) for size in (10, 20, 40)]
    >>> round(cap.extrapolate(found).alpha)
    2
    """
    given = list(measurements)
    limit = _extrapolated(given, against, exponent)
    question = question_of(given[0]) if against in ("size", "inputs_per_unit") else None
    with suppress(CapacitasError):
        return replace(limit, theory=question and predict(question[0], patterns=question[1]))
    return limit


def _extrapolated(given: list[Measurement], against: str, exponent: float | None) -> Extrapolation:
    against = "size" if against == "inputs_per_unit" else against
    exponent, key = checked("exponent", exponent, Positive | None), parameter_named(against, given)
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

    alphas, half_widths = np.array([(m.alpha, m.half_width) for m in usable], dtype=float).T
    powers = [-one if key == "size" else one for one in ([exponent] if exponent else _EXPONENTS)]
    fits = sorted(
        (_fit(values, power, "N" if key == "size" else against, alphas, half_widths) for power in powers),
        key=lambda fit: fit.chi_square,
    )
    best, freedom = fits[0], len(usable) - 2
    fits = [fit for fit in fits if chdtrc(freedom, fit.chi_square) >= _FALSE_ALARM]
    if not fits:
        raise CapacitasError(
            f"The capacities do not lie on a line in {best.form.split()[-1]} (chi-square "
            f"{best.chi_square:.1f}, {freedom} degrees of freedom). Drop the points furthest from the limit, "
            "or change exponent."
        )
    lowest, highest = min(fits, key=lambda fit: fit.low), max(fits, key=lambda fit: fit.high)
    low, high = lowest.low, highest.high
    if low <= 0:
        raise CapacitasError(f"These values of {against} leave the limit undetermined. Widen their range.")
    note = "The interval covers each exponent from 0.5 to 1 that fits."
    if exponent:
        note = "The interval is statistical: it does not cover the choice of the exponent."
    fixed = {
        name: value for name, value in usable[0].parameters.items() if name not in (key, "inputs_per_unit")
    }
    form = " to ".join(dict.fromkeys([lowest.form, highest.form]))
    return Extrapolation((low + high) / 2, low, high, best.slope, form, best.chi_square, freedom, fixed, note)


class _Fit(NamedTuple):
    low: float
    high: float
    slope: float
    chi_square: float
    form: str


def _fit(values: Floats, power: float, variable: str, alphas: Floats, half_widths: Floats) -> _Fit:
    line, errors, chi_square = weighted_line(values**power, alphas, half_widths / Z95)
    (slope, limit), half_width = line.tolist(), Z95 * float(errors[1])
    form = f"alpha = {limit:.4g} {'+' if slope >= 0 else '-'} {abs(slope):.3g} {variable}^{power:g}"
    return _Fit(limit - half_width, limit + half_width, slope, chi_square, form)
