"""Quick functions of sixteen lanes, for the kernels."""

from typing import Any

from capacitas.numerics.jit import kernel
from capacitas.numerics.vectors import if_above

FLOOR = 1e-30
"""Added to sums of products of tails, which would otherwise be denormal, and slow."""


@kernel(inline=True)
def exp(x: Any) -> Any:
    """exp(x) for −41 ≤ x ≤ 0, to 0.1%."""
    x = x * (1 / 64)
    power = 1 + x * (1 + x * (0.499636 + x * (0.163517 + x * 0.032960)))
    for _ in range(6):
        power = power * power
    return power


@kernel(inline=True)
def tail_over_density(t: Any) -> Any:
    """The Gaussian upper tail over its density, for 0 ≤ t ≤ 9, to 0.2%."""
    return (2.76696 + t) / (2.20771 + t * (2.52230 + t * 1.01751))


@kernel(inline=True)
def least(a: Any, b: Any) -> Any:
    return if_above(a, b, b, a)


@kernel(inline=True)
def magnitude(x: Any) -> Any:
    return if_above(x, 0, x, 0 - x)
