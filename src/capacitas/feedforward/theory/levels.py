"""The levels of feedforward theory, the best estimate first."""

from typing import Any

from capacitas.core.theory import Theory
from capacitas.feedforward.theory.bound import BOUND
from capacitas.feedforward.theory.one_step import ONE_STEP
from capacitas.feedforward.theory.symmetric import REPLICA_SYMMETRIC
from capacitas.feedforward.theory.zero_entropy import ZERO_ENTROPY

THEORIES: tuple[Theory[Any], ...] = (ZERO_ENTROPY, ONE_STEP, REPLICA_SYMMETRIC, BOUND)
