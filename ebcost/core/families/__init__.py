"""The families: one module each, of scalar functions on one conjugate prior (a, b). docs/architecture.md lists them.

Throughout, `w` is the variance of one reading (normal only), `n` the items or failures seen, `total` their sum, and
`t` a bound on that sum.
"""

from importlib import import_module
from types import ModuleType

FAMILIES = ("binomial", "poisson", "normal", "exponential")

Family = ModuleType


def family(name: str) -> Family:
    return import_module(f"{__name__}.{name}")
