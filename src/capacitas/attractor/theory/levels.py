"""The levels of theory for attractor networks, the best estimate first."""

from dataclasses import replace
from typing import Any

from capacitas.attractor.theory.amari_maginu import AMARI_MAGINU
from capacitas.attractor.theory.error_free import ALL_ERROR_FREE, ERROR_FREE
from capacitas.attractor.theory.known import KNOWN
from capacitas.attractor.theory.one_step import ONE_STEP
from capacitas.attractor.theory.reduction import reduced
from capacitas.attractor.theory.replica_symmetric import REPLICA_SYMMETRIC
from capacitas.attractor.theory.signal_to_noise import SIGNAL_TO_NOISE
from capacitas.attractor.theory.willshaw import WILLSHAW
from capacitas.core.theory import Prediction, Problem, Theory


def _with_figures(theory: Theory[Any]) -> Theory[Any]:
    """`theory`, whose capacity also gives the bits a synapse, and the threshold if it chose one."""

    def capacity(problem: Problem[Any]) -> Prediction:
        model, prediction = problem.model, theory.capacity(problem)
        values = dict(prediction.order_parameters)
        if (bits := model.bits_per_synapse(prediction.alpha, problem.patterns, problem.size)) is not None:
            values["bits_per_synapse"] = bits
        if getattr(model, "threshold", None) == "optimal":
            network = reduced(problem)
            values["threshold"] = network.threshold * network.gain
        return replace(prediction, order_parameters=values)

    return replace(theory, capacity=capacity)


THEORIES: tuple[Theory[Any], ...] = tuple(
    _with_figures(theory)
    for theory in (
        ONE_STEP,
        REPLICA_SYMMETRIC,
        SIGNAL_TO_NOISE,
        KNOWN,
        WILLSHAW,
        AMARI_MAGINU,
        ERROR_FREE,
        ALL_ERROR_FREE,
    )
)
