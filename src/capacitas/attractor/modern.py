"""The softmax memory, for real-valued patterns."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from capacitas.attractor.dynamics import Dynamics
from capacitas.attractor.models import MemoryModel
from capacitas.attractor.states import States
from capacitas.attractor.theory.softmax_counts import sustained, unrivalled
from capacitas.core.errors import CapacitasError
from capacitas.core.model import Model
from capacitas.core.patterns import Ensemble, Patterns
from capacitas.core.spec import Count, Positive

if TYPE_CHECKING:
    from capacitas.attractor.networks import Network


class ModernHopfield(MemoryModel):
    """A softmax memory, for real-valued patterns such as photographs or embeddings.

    Each step replaces the state x by an average of the patterns ξ, weighted by softmax(β·similarity(ξ, x)).

    Parameters
    ----------
    beta
        How sharply the most similar pattern dominates. By default it is chosen from the patterns, so large
        that each is a fixed point and a cue goes to the nearest. The memory's `beta` records it.
    similarity
        The distance, as −|ξ − x|²/2, or the dot product ξ·x, which pulls cues to the longest patterns.
    steps
        The most steps. One step is the attention of a transformer.

    References
    ----------
    Ramsauer et al. (2020), who use the dot product.

    Examples
    --------
    >>> memory = cap.store(cap.ModernHopfield(), [[0.5, 2.0, 1.0], [4.0, 4.0, 4.5]])
    >>> memory.recall([1.0, 1.5, 1.5]).states.tolist()
    [0.5, 2.0, 1.0]
    """

    usual_inputs: ClassVar[Any] = "spherical"
    states: ClassVar[States] = States()

    beta: Positive | None = None
    similarity: Literal["distance", "dot"] = "distance"
    steps: Count = 100

    def ensemble(self, patterns: Ensemble | None) -> Patterns:
        patterns = Model.ensemble(self, patterns)
        if patterns.label_bias or patterns.teacher_noise is not None:
            raise CapacitasError("A memory has no labels. Leave out label_bias and teacher_noise.")
        return patterns

    @property
    def default_size(self) -> int:
        """The least at which it holds some hundreds of patterns."""
        if self.beta is None:
            return 12
        size = 8
        while size < 10_000 and (sustained(size, self.beta, "spherical", True) or (0,))[0] < math.log(300):
            size += max(1, size // 20)
        return size

    @property
    def _power(self) -> None:
        return None

    @property
    def label(self) -> str:
        words = [f"beta {self.beta:g}"] if self.beta else []
        words += [f"{key} {value}" for key, value in self.changed().items() if key != "beta"]
        return ", ".join(["softmax memory", *words])

    @property
    def chosen_dynamics(self) -> Dynamics:
        from capacitas.attractor.dynamics.attention import Attention

        return Attention(self.steps)

    def network(self, patterns: Any, seed: int) -> Network:
        from capacitas.attractor.networks.softmax import Softmax

        return Softmax(patterns, self.beta, self.similarity == "distance")

    def bytes_needed(self, size: int, count: int) -> float:
        return count * (8 * size + 250)

    def typical_count(self, size: int, flips: int, patterns: Patterns) -> float:
        kind, overlap = str(patterns.kind), 1 - 2 * max(flips, 0.5) / size
        log_count = unrivalled(size, overlap, kind)
        if self.beta:
            peak = sustained(size, self.beta, kind, self.similarity == "distance")
            log_count = min(log_count, peak[0] if peak else 1)
        return math.exp(min(log_count, 700))
