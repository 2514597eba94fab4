"""The adaptive estimator's within-lot variance: a long average, restarted when a short one leaves it behind."""

import math

from ebcost.core.arrays import Floats
from ebcost.core.compiled import scalar

LONG, LONG_FREEDOM, SHORT, SHORT_FREEDOM = range(4)
SIZE = 4
_SHORT_MEMORY = 0.75


@scalar
def estimate(track: Floats, start: float) -> float:
    """The start counts for a few readings at first, and soon for nothing."""
    freedom = track[LONG_FREEDOM]
    trust = 4 / (1 + freedom) ** 2
    return float(max((trust * start + freedom * track[LONG]) / (trust + freedom), 1e-8 * start))


@scalar
def update(track: Floats, start: float, change_rate: float, n: float, squares: float) -> bool:
    """Learn from one lot's squared deviations; true if the spread has changed."""
    if n < 2 or squares != squares:
        return False
    freedom, variance = n - 1, squares / (n - 1)
    if track[LONG_FREEDOM] >= 8:
        # One wild lot, or a mistyped reading, must not widen what counts as usual.
        variance = min(
            variance, max(track[SHORT], estimate(track, start)) * (1 + 5 * math.sqrt(2 / freedom) + 12 / freedom)
        )
    for at, memory in ((LONG, 1 - change_rate), (SHORT, _SHORT_MEMORY)):
        track[at + 1] = memory * track[at + 1] + freedom
        track[at] += (variance - track[at]) * freedom / track[at + 1]
    ratio = (track[SHORT] + 1e-8 * start) / (track[LONG] + 1e-8 * start)
    surprise = track[SHORT_FREEDOM] * (1 + _SHORT_MEMORY) * (ratio - 1 - math.log(ratio))
    changed = surprise > 25 and not 0.5 < ratio < 2
    if changed:
        track[LONG], track[LONG_FREEDOM] = track[SHORT], track[SHORT_FREEDOM]
    return bool(changed)
