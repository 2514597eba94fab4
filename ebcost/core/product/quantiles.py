"""Quantiles of a product of independent posteriors."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtr, ndtri

from ebcost.core import families, mixture
from ebcost.core.arrays import Floats
from ebcost.core.product import lattice
from ebcost.core.product.allocation import log_square
from ebcost.core.product.components import Component, moments

_BLOCK = 256  # cases at a time, to bound the memory
_LEVELS = (np.arange(lattice.FINE) + 0.5) / lattice.FINE
_SCORES = ndtri(_LEVELS)
_KNOTS = np.linspace(_SCORES[0], _SCORES[-1], 65)


def product_quantiles(components: Sequence[Component], a: Floats, b: Floats, chances: Sequence[float]) -> Floats:
    """Shaped (chances, cases), for posteriors (a, b) shaped (cases, components).

    Each posterior's evenly spaced quantiles are multiplied along a lattice, so skewed rates and means of either sign
    need no normal approximation.
    """
    distinct, case = np.unique(np.hstack([a, b]), axis=0, return_inverse=True)
    ranks = lattice.ranks(lattice.FINE, len(components))
    found = np.empty((len(chances), len(distinct)))
    for start in range(0, len(distinct), _BLOCK):
        a, b = np.hsplit(distinct[start : start + _BLOCK], 2)
        # Factors are scaled to about 1, so that a long product neither underflows nor overflows on the way.
        log_size = log_square(moments(components, a, b)) / 2
        product = np.ones((len(a), lattice.FINE))
        for i, component in enumerate(components):
            product *= _quantiles(component, a[:, i], b[:, i], ranks[i]) * np.exp(-log_size[:, i, None])
        scaled = np.quantile(product, chances, axis=1, method="hazen")
        found[:, start : start + _BLOCK] = scaled * np.exp(log_size.sum(axis=1))
    return found[:, case]


def _quantiles(component: Component, a: Floats, b: Floats, ranks: np.ndarray) -> Floats:
    """Shaped (cases, ranks): exact at the knots, and between them linear in the normal score (in logs if θ > 0)."""
    family = families.family(component.family)
    distinct, case = np.unique(np.column_stack([a, b]), axis=0, return_inverse=True)
    belief = mixture.single(distinct[:, 0].copy(), distinct[:, 1].copy(), np.full(len(distinct), component.within))
    knots = np.array([mixture.quantile(family, belief, chance) for chance in ndtr(_KNOTS)]).T
    positive = family.LOW == 0
    if positive:
        knots = np.log(np.maximum(knots, np.finfo(float).tiny))
    between = np.array([np.interp(_SCORES, _KNOTS, row)[ranks] for row in knots])
    return (np.exp(between) if positive else between)[case]
