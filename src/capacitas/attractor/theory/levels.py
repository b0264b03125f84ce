"""The levels of theory for attractor networks, the best estimate first."""

from typing import Any

from capacitas.attractor.theory.amari_maginu import AMARI_MAGINU
from capacitas.attractor.theory.error_free import ALL_ERROR_FREE, ERROR_FREE
from capacitas.attractor.theory.known import KNOWN
from capacitas.attractor.theory.one_step import ONE_STEP
from capacitas.attractor.theory.replica_symmetric import REPLICA_SYMMETRIC
from capacitas.attractor.theory.signal_to_noise import SIGNAL_TO_NOISE
from capacitas.core.theory import Theory

THEORIES: tuple[Theory[Any], ...] = (
    ONE_STEP,
    REPLICA_SYMMETRIC,
    SIGNAL_TO_NOISE,
    KNOWN,
    AMARI_MAGINU,
    ERROR_FREE,
    ALL_ERROR_FREE,
)
