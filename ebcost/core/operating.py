"""The operating characteristic: how one plan treats lots whose θ is known."""

import math

import numpy as np

from ebcost.core.arrays import Floats
from ebcost.core.compiled import kernel
from ebcost.core.families import Family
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
