"""Learning rules. A new one is a subclass of `Rule` in its own file, and an entry below."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from capacitas.core.arrays import Array, Floats
from capacitas.core.registry import Registry
from capacitas.core.spec import Part

if TYPE_CHECKING:
    from capacitas.attractor.models import Hopfield
    from capacitas.attractor.networks.couplings import Couplings
    from capacitas.attractor.networks.devices import Crossbar
    from capacitas.numerics.bits import Bits


class Rule(Part):
    """How patterns set the couplings of a Hopfield network. `Hopfield` lists the built-in rules.

    A subclass needs only `couplings`, and no built-in theory covers it. A plain function from the ±1
    patterns, one a row, to the N × N couplings serves as a rule too.

    Attributes
    ----------
    typical_load : float
        The load at which `measure` starts its search.
    usual_dynamics : str
        How sign neurons are updated, unless the model says otherwise.

    Examples
    --------
    >>> class Fading(cap.Rule):
    ...     decay: float = 0.9
    ...
    ...     def couplings(self, patterns):
    ...         signs = patterns.signs(float)
    ...         return signs.T * self.decay ** np.arange(len(signs))[::-1] @ signs / patterns.size
    >>> cap.store(cap.Hopfield(rule=Fading()), [[1, -1, 1, -1], [1, 1, -1, -1]]).stable().tolist()
    [True, True]
    """

    hebbian: ClassVar[bool] = False
    """Whether the couplings are sums over the patterns divided by N, whose natural size is √p/N."""

    typical_load: ClassVar[float] = 0.15
    """Where the search for its capacity starts."""

    usual_dynamics: ClassVar[str] = "async"
    """The dynamics of the sign neuron, unless the model names others."""

    def obstacle(self, model: Hopfield) -> str | None:
        """Why this rule does not fit the rest of `model`, as a clause, or None."""
        return None

    def sparse_count(self, size: int, active: int) -> float | None:
        """Where the search starts for patterns with this many active neurons, if not at `typical_load`."""
        return None

    def programmed(self, patterns: Bits, crossbar: Crossbar) -> Couplings | None:
        """The couplings on these devices, from a rule that sets them itself. Others' are rounded."""
        return None

    @abstractmethod
    def couplings(self, patterns: Bits) -> Couplings | Array:
        """An N × N array whose entry [i, j] acts on neuron i. Its diagonal is dropped.

        ``patterns.signs(dtype)`` gives the patterns as ±1, one a row, and ``patterns.size`` is N.
        """

    def thresholds(self, couplings: Couplings, patterns: Bits) -> Floats | float:
        """What the rule adds to each neuron's threshold, given the final couplings."""
        return 0.0

    def bytes_needed(self, size: int, count: int) -> float:
        """Roughly the bytes that storing `count` patterns takes."""
        return 20 * size * (size + count)


class CustomRule(Rule):
    """A caller's function."""

    name: ClassVar[str] = "custom"

    function: Callable[[Any], Any]

    def couplings(self, patterns: Bits) -> Any:
        return self.function(patterns.signs(float))


RULES: Registry[Rule] = Registry(
    "rule",
    Rule,
    {
        "hebb": f"{__name__}.hebb:Hebb",
        "covariance": f"{__name__}.hebb:Covariance",
        "pseudo-inverse": f"{__name__}.pseudo_inverse:PseudoInverse",
        "storkey": f"{__name__}.storkey:Storkey",
        "max-margin": f"{__name__}.max_margin:MaximumMargin",
        "willshaw": f"{__name__}.willshaw:Willshaw",
        "mpf": f"{__name__}.mpf:ProbabilityFlow",
        "fault-aware": f"{__name__}.fault_aware:FaultAware",
    },
    CustomRule,
)
