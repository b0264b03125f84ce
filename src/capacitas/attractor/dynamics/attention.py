"""The steps of a softmax memory, in any Array API library."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, ClassVar, cast

import numpy as np
from array_api_compat import array_namespace

from capacitas.attractor.dynamics import FIXED_POINT, MOVING, Cues, Dynamics, Motion
from capacitas.attractor.dynamics.analog import take, to_host
from capacitas.core.arrays import Array
from capacitas.core.errors import ConvergenceError
from capacitas.core.spec import Count

if TYPE_CHECKING:
    from capacitas.attractor.models import MemoryModel
    from capacitas.attractor.networks import Network
    from capacitas.attractor.networks.softmax import Softmax

_TOLERANCE = 1e-5  # of the spread of the patterns


class Attention(Dynamics):
    """Replaces a state by the softmax average of the patterns, until it moves no more."""

    analog: ClassVar[bool] = True
    averaged: ClassVar[bool] = True

    steps: Count = 100

    def prepare(self, model: MemoryModel, network: Network, seed: int) -> Callable[[Cues], Motion]:
        return lambda cues: _Attending(cast("Softmax", network), cues, self.steps)


class _Attending(Motion):
    scale = 0.0  # a real state cannot fade

    def __init__(self, network: Softmax, cues: Cues, limit: int) -> None:
        self.network, self.limit, self.known, self.held = network, limit, cues.known, cues.held
        self.xp = xp = array_namespace(cues.values)
        dtype = xp.float32 if network.single else xp.float64
        self.values = self.start = xp.astype(cues.values, dtype, copy=False)
        self.still = _TOLERANCE * network.spread + 4 * float(xp.finfo(dtype).eps) * network.largest

    def advance(self, step: int) -> Array:
        xp = self.xp
        with np.errstate(all="ignore"):
            new = self.network.attend(self.values, self.known if step == 1 else None)
            if self.held is not None:
                new = xp.where(self.held, self.start, new)
            change = to_host(xp.max(xp.abs(new - self.values), axis=1))
        if not np.isfinite(change).all():
            raise ConvergenceError("The similarities overflowed. Give cues on the scale of the patterns.")
        self.values = new
        return np.where(change <= self.still, FIXED_POINT, MOVING)

    def keep(self, rows: Array) -> None:
        self.values = take(self.values, rows)
        if self.held is not None:
            self.start, self.held = self.start[rows], self.held[rows]
