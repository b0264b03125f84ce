"""Following a batch of cues until each has settled, and the result of doing so."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from array_api_compat import array_namespace
from numpy.typing import ArrayLike

from capacitas.attractor.dynamics import MOVING, Motion
from capacitas.attractor.dynamics.analog import take, to_host
from capacitas.attractor.inputs import pattern_indices
from capacitas.attractor.states import States, TwoValued
from capacitas.core.arrays import Array
from capacitas.core.errors import CapacitasError
from capacitas.core.limits import require_bytes
from capacitas.core.text import Sheet, Shown


@dataclass(frozen=True, eq=False, repr=False)
class Recall(Shown):
    """Where each cue ended. Arrays have one row a cue; for a single 1-D cue that axis is left out.

    Attributes
    ----------
    states
        The final states, in the coding of the stored patterns.
    status
        "fixed point", "cycle" or "out of steps". With a temperature or read noise, always the last.
    steps
        The steps taken, including those that showed that the cue had settled.
    faded
        Whether an analog state has decayed to zero, so that its signs mean nothing.
    analog
        The final V of the mean field, or u of continuous time, in the array library of the start states.
    overlaps, energies
        If recorded: shapes (cues, times, patterns) and (cues, times). Time 0 is the start, and a cue that
        has settled repeats its last entry.
    steady_states
        `states` without the jitter of a temperature or of read noise: the sign that each neuron held for
        most of the second half of the run.
    trajectory, analog_trajectory
        With ``record="states"``: `states` and `analog` over time, with shape (cues, times, neurons).
    nearest
        The index of the stored pattern that is nearest to each of `steady_states`.
    hits, false_alarms
        How many neurons are active among those that the nearest pattern has active, and among the others.
        `against` counts them for the cued pattern instead.

    Examples
    --------
    >>> memory = cap.store(cap.Hopfield(), [[1, -1, 1, -1, 1]])
    >>> result = memory.recall([1, -1, 1, -1, -1], seed=0)
    >>> result.states.tolist(), result.status
    ([1, -1, 1, -1, 1], 'fixed point')
    """

    states: Array
    status: Any
    steps: Any
    seed: int
    steady_states: Array
    faded: Any
    analog: Any = None
    overlaps: Array | None = None
    energies: Array | None = None
    trajectory: Array | None = None
    analog_trajectory: Array | None = None
    _stored: tuple[States, Any] = (States(), ())
    _cued: Array | None = None

    @cached_property
    def _rows(self) -> Array:
        return self._stored[0].read(self.steady_states.reshape(np.size(self.steps), -1))

    @cached_property
    def nearest(self) -> Any:
        states, patterns = self._stored
        if not len(patterns):
            raise CapacitasError("This memory has no patterns to compare with. Give them to from_weights.")
        return states.nearest(self._rows, patterns).reshape(np.shape(self.steps))[()]

    def against(self, pattern: ArrayLike) -> Recall:
        """This result, with hits and false alarms counted for one stored pattern, or for one a cue."""
        return replace(self, _cued=pattern_indices(pattern, len(self._stored[1]), np.shape(self.steps)))

    @property
    def hits(self) -> Any:
        return self._active_where(1)

    @property
    def false_alarms(self) -> Any:
        return self._active_where(-1)

    def _active_where(self, sign: int) -> Any:
        states, patterns = self._stored
        if not isinstance(states, TwoValued):
            raise CapacitasError("Hits and false alarms count active neurons, and these states are real.")
        targets = states.kept(patterns[np.ravel(self.nearest if self._cued is None else self._cued)])
        return ((self._rows > 0) & (targets == sign)).sum(axis=1).reshape(np.shape(self.steps))[()]

    @property
    def converged(self) -> Any:
        """Whether each cue reached a fixed point."""
        return self.status == "fixed point"

    def sheet(self) -> Sheet:
        """One row a cue."""
        nearest = np.ravel(self.nearest) if len(self._stored[1]) else [None] * np.size(self.steps)
        rows = zip(range(len(nearest)), np.ravel(self.status), np.ravel(self.steps), nearest, strict=True)
        return Sheet(["cue", "status", "steps", "nearest pattern"], list(rows))

    def __repr__(self) -> str:
        statuses, counts = np.unique(self.status, return_counts=True)
        tally = ", ".join(f"{status}: {count}" for status, count in zip(statuses, counts, strict=True))
        return f"Recall({tally}; at most {np.max(self.steps)} steps)"


def only_cue(result: Recall) -> Recall:
    """The result of a batch of one, without its first axis."""
    arrays = {field.name: getattr(result, field.name) for field in fields(result)}
    firsts = {key: array[0, ...] for key, array in arrays.items() if hasattr(array, "shape")}
    firsts.update(status=str(result.status[0]), steps=int(result.steps[0]), faded=result.faded[0])
    return replace(result, **firsts)


class Recorder:
    """Collects over time what `observe` makes of the values of a batch."""

    def __init__(self, observe: Callable[[Array], dict[str, Array]]) -> None:
        self.observe = observe
        self.frames: list[dict[str, Array]] = []

    def add(self, live: Array, values: Any) -> None:
        frame = self.observe(to_host(values))
        if self.frames:
            seen, frame = frame, {key: last.copy() for key, last in self.frames[-1].items()}
            for key in frame:
                frame[key][live] = seen[key]
        self.frames.append(frame)
        needed = 2 * len(self.frames) * sum(array.nbytes for array in frame.values())
        require_bytes(needed, f"Recording {len(self.frames):,} steps", "Record fewer cues or steps.")

    def arrays(self) -> dict[str, Array]:
        return {key: np.stack([frame[key] for frame in self.frames], axis=1) for key in self.frames[0]}


def follow(motion: Motion, recorder: Recorder | None) -> tuple[Any, Array, Array, Array | None]:
    """Each cue's final values, status code, steps and, if it jitters, its values summed over the second half.

    A cue that has settled costs no more work.
    """
    sums = (
        np.zeros(motion.values.shape, np.int16 if motion.limit < 2**15 else int) if motion.jitters else None
    )
    count = motion.values.shape[0]
    live, status, steps = np.arange(count), np.full(count, MOVING), np.full(count, motion.limit)
    finished, finals = [], []
    if recorder:
        recorder.add(live, motion.values)
    for step in range(1, motion.limit + 1):
        outcome = motion.advance(step)
        if recorder:
            recorder.add(live, motion.values)
        if sums is not None and 2 * step > motion.limit:
            sums += motion.values
        if outcome is None or not outcome.any():
            continue
        status[live] = outcome
        settled, moving = np.flatnonzero(outcome), np.flatnonzero(outcome == MOVING)
        steps[live[settled]] = step
        if not len(moving):
            break
        finished.append(live[settled])
        finals.append(take(motion.values, settled))
        live = live[moving]
        motion.keep(moving)
    if not finished:
        return motion.values, status, steps, sums
    values = array_namespace(motion.values).concat([*finals, motion.values])
    return take(values, np.argsort(np.concatenate([*finished, live]))), status, steps, sums
