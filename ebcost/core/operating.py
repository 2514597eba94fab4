"""Chances of a sample's total: that it passes, for lots whose θ is known, and that it is as extreme as was found."""

import math

import numpy as np

from ebcost.core.arrays import Belief, Bools, Floats
from ebcost.core.compiled import kernel
from ebcost.core.families import Family
from ebcost.core.mixture import row
from ebcost.core.risk import total_tails
from ebcost.core.rule import Bounds
from ebcost.core.settings import Records


@kernel
def accept_chances(family: Family, thetas: Floats, w: float, n: float, rule: Bounds) -> Floats:
    """For measurements, of lots with the usual within-lot variance `w`."""
    lower, upper, sd_max = rule
    if lower > upper or n == 0:
        return np.full(len(thetas), 1.0 * (lower <= upper))
    chances = np.ones(len(thetas))
    for i, theta in enumerate(thetas):
        if math.isfinite(upper):
            chances[i] = family.sample_tails(theta, w, n, upper)[0]
        if lower > family.LOW:
            chances[i] -= family.sample_tails(theta, w, n, family.rules.just_under(lower))[0]
    return chances * float(family.rules.spread_chances(family, w, n, sd_max)[0])


def fault_rates(family: Family, records: Records, thetas: Floats, w: float) -> Floats:
    """The expected faults in one item of a lot at each θ."""
    return np.array([family.rules.item_faults(family, records[0], theta, w) for theta in thetas.tolist()])


@kernel
def are_extreme(family: Family, belief: Belief, n: Floats, total: Floats, chance: float) -> Bools:
    """Whether the belief gave less than this chance to a total so low, or to one so high."""
    extreme = np.zeros(len(n), np.bool_)
    for i in np.flatnonzero(n):
        weight, a, b, w = row(belief, i)
        low = high = 0.0
        # Heaviest first: for an ordinary lot, one component settles it.
        for k in np.argsort(-weight):
            low += weight[k] * total_tails(family, a[k], b[k], w, n[i], total[i])[0]
            high += weight[k] * total_tails(family, a[k], b[k], w, n[i], family.rules.just_under(total[i]))[1]
            if min(low, high) >= chance:
                break
        extreme[i] = min(low, high) < chance
    return extreme
