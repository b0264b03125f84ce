"""How a memory moves from a cue. A new kind is a `Dynamics` in its own file, and an entry below."""

from capacitas.core.registry import Registry
from capacitas.core.spec import Spec


class Dynamics(Spec):
    """An update rule with its options."""


DYNAMICS: Registry[Dynamics] = Registry(
    "dynamics",
    Dynamics,
    {
        "async": f"{__name__}.asynchronous:Async",
        "sync": f"{__name__}.synchronous:Sync",
        "mean-field": f"{__name__}.mean_field:MeanField",
        "continuous": f"{__name__}.continuous:Continuous",
    },
)
