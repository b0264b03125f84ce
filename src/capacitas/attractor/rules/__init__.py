"""Learning rules. A new one is a subclass of `Rule` in its own file, and an entry below."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

from capacitas.core.arrays import Array, Floats
from capacitas.core.registry import Registry
from capacitas.core.spec import Part

if TYPE_CHECKING:
    from capacitas.attractor.networks.couplings import Couplings
    from capacitas.numerics.bits import Bits


class Rule(Part):
    """How patterns set the couplings of a Hopfield network. No built-in theory covers a caller's subclass.

    A plain function from the ±1 patterns, one a row, to the N × N couplings serves as a rule too.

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
    """Whether the couplings are sums over the patterns divided by N, on which a synapse may act."""

    typical_load: ClassVar[float] = 0.15
    """Where the search for its capacity starts."""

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
    },
    CustomRule,
)
