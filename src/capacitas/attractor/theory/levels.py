"""The levels of theory for attractor networks, the best estimate first."""

from typing import Any

from capacitas.attractor.theory.replica_symmetric import REPLICA_SYMMETRIC
from capacitas.attractor.theory.signal_to_noise import SIGNAL_TO_NOISE
from capacitas.core.theory import Theory

THEORIES: tuple[Theory[Any], ...] = (REPLICA_SYMMETRIC, SIGNAL_TO_NOISE)
