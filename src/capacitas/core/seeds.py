"""The one seed that a call takes."""

import secrets
from numbers import Integral

from capacitas.core.errors import CapacitasError


def settle_seed(seed: object) -> int:
    """The caller's seed, checked, or a fresh one for the result to record."""
    if seed is None:
        return secrets.randbits(32)
    if isinstance(seed, bool) or not isinstance(seed, Integral) or not 0 <= int(seed) < 2**63:
        raise CapacitasError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.", "seed")
    return int(seed)
