"""A cloud of weights for smooth units, with its second layer."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from capacitas.core.arrays import Array, Floats, slabs
from capacitas.feedforward.learners.anneal.cloud import Cloud
from capacitas.feedforward.learners.anneal.layout import Scratch
from capacitas.feedforward.learners.anneal.packing import unpack
from capacitas.feedforward.learners.anneal.smooth_kernels import (
    BORDER,
    CELLS,
    CELLS_A_UNIT,
    Layer,
    run_smooth_steps,
    smooth_cells,
)
from capacitas.feedforward.learners.smooth_frame import SmoothFrame
from capacitas.feedforward.machine import Extras
from capacitas.numerics.alignment import LANES, aligned_zeros, padded


class SmoothCloud(Cloud):
    """The readout starts at its fixed values."""

    def __init__(self, problem: SmoothFrame, rng: np.random.Generator) -> None:
        machine, packed = problem.machine, problem.frame.packed
        super().__init__(problem.frame, machine, rng)
        self.problem = problem
        edges = np.arange(-CELLS // 2 - BORDER, CELLS // 2 + BORDER + 1) / CELLS_A_UNIT
        size = packed.sizes[0]
        rows = aligned_zeros((len(packed.labels) * (machine.wiring == "full"), padded(size)), np.int16)
        for part in slabs(len(rows), size, 2**17):
            rows[part] = 256 * unpack(packed.rows, part)[0, :, : rows.shape[1]]
        columns = aligned_zeros((len(rows) // LANES, size, LANES), np.int16)
        columns[:] = rows[:, :size].reshape(-1, LANES, size).transpose(0, 2, 1)
        readout = problem.first_readout().astype(np.float32)
        broad = edges[:0] if problem.relu else problem.broad_slopes(edges[BORDER : BORDER + CELLS])
        self.layer = Layer(
            readout,
            best=readout.copy(),
            learned=(machine.output.learned, machine.intercept),
            curve=(edges[:0] if problem.relu else problem.curve(edges)).clip(-1e9, 1e9).astype(np.float32),
            cells=aligned_zeros((broad.size, 4)),
            smoothed=np.array([np.inf]),
            broad=broad.astype(np.float32).ravel(),
            rows=rows,
            columns=columns,
            multipliers=aligned_zeros(packed.labels.shape),
            noise=self.state.noise.copy(),
        )

    def best(self) -> tuple[Floats, Extras]:
        return self.problem.restore(self.state.best, self.layer.best)

    def _job(self, settings: Array, board: Array) -> Callable[[Scratch], None]:
        smooth_cells(self.layer, settings[0])
        return lambda scratch: run_smooth_steps(self.packed, self.layer, self.state, scratch, settings, board)

    def release(self) -> None:
        super().release()
        self.layer.multipliers[:] = 0
        # In a short run the readout moves fast, and may leave a unit with no say.
        self.layer.readout[:] = self.problem.first_readout()
