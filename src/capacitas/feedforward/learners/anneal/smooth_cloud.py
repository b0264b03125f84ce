"""A cloud of weights for smooth units, with its second layer."""

from __future__ import annotations

import numpy as np

from capacitas.core.arrays import Array, Floats
from capacitas.feedforward.learners.anneal.cloud import Cloud
from capacitas.feedforward.learners.anneal.smooth_kernels import (
    BORDER,
    CELLS,
    CELLS_A_UNIT,
    Layer,
    run_smooth_steps,
)
from capacitas.feedforward.learners.smooth_frame import SmoothFrame
from capacitas.feedforward.machine import Extras
from capacitas.numerics.alignment import LANES, aligned_zeros


class SmoothCloud(Cloud):
    """The readout starts at its fixed values."""

    def __init__(self, problem: SmoothFrame, rng: np.random.Generator) -> None:
        machine, packed = problem.machine, problem.frame.packed
        super().__init__(problem.frame, machine, rng)
        self.problem = problem
        edges = np.arange(-CELLS // 2 - BORDER, CELLS // 2 + BORDER + 1) / CELLS_A_UNIT
        shared = packed.rows[: len(packed.rows) * (machine.wiring == "full"), 0, : packed.sizes[0]]
        columns = aligned_zeros((len(shared) // LANES, shared.shape[1], LANES), np.int16)
        columns[:] = shared.reshape(-1, LANES, shared.shape[1]).transpose(0, 2, 1)
        readout = problem.first_readout().astype(np.float32)
        broad = edges[:0] if problem.relu else problem.broad_slopes(edges[BORDER : BORDER + CELLS])
        self.layer = Layer(
            readout,
            best=readout.copy(),
            learned=(machine.output.learned, machine.intercept),
            pushes=aligned_zeros((len(readout), LANES)),
            curve=(edges[:0] if problem.relu else problem.curve(edges)).clip(-1e9, 1e9).astype(np.float32),
            cells=aligned_zeros((broad.size, 4)),
            broad=broad.astype(np.float32).ravel(),
            columns=columns,
            multipliers=aligned_zeros(packed.labels.shape),
            noise=self.state.noise.copy(),
        )

    def best(self) -> tuple[Floats, Extras]:
        return self.problem.restore(self.state.best, self.layer.best)

    def _step(self, settings: Array) -> int:
        return run_smooth_steps(self.packed, self.layer, self.state, self.scratch, settings)

    def release(self) -> None:
        super().release()
        self.layer.multipliers[:] = 0
        # In a short run the readout moves fast, and may leave a unit with no say.
        self.layer.readout[:] = self.problem.first_readout()
