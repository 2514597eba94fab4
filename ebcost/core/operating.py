"""Facts about single lots: how many faults a θ means, and whether a total was to be expected."""

import numpy as np

from ebcost.core.arrays import Belief, Bools, Floats
from ebcost.core.compiled import kernel
from ebcost.core.families import Family
from ebcost.core.mixture import row
from ebcost.core.risk import total_tails
from ebcost.core.rule import record
from ebcost.core.settings import Records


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


@kernel
def fault_rates(family: Family, records: Records, theta: Floats, within: Floats) -> Floats:
    """The expected faults in one item of each lot."""
    rates = np.empty(len(theta))
    for i in range(len(theta)):
        rates[i] = family.rules.item_faults(family, record(records, i), theta[i], within[i])
    return rates
