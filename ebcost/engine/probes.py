"""Probes: now and then, a larger sample where the cheapest plan would learn too little ever to correct itself."""

import numpy as np

from ebcost.core.arrays import take
from ebcost.core.estimators import adaptive
from ebcost.core.flags import PROBE
from ebcost.engine.plan import Plan


def probe(plan: Plan) -> None:
    """Enlarge, in place, the plans that need it among those whose `PROBE` flag says that one is due."""
    due = np.flatnonzero(np.asarray(plan.notes) & PROBE)
    plan.notes &= ~PROBE
    wanted = np.zeros(len(plan.sizes))
    blind = due[((plan.sizes == 0) | plan.accepts_nothing())[due]]
    if plan.rule is None and due.size:
        wanted[due] = Plan(plan.settings.take(due), adaptive.if_looser(plan.family, take(plan.belief, due))).sizes
        wanted[wanted <= 2 * plan.sizes] = 0
    if blind.size:
        if_changed = Plan(plan.settings.take(blind), adaptive.if_changed(take(plan.belief, blind))).sizes
        wanted[blind] = np.maximum(if_changed, 2)
    probing = wanted > plan.sizes
    if probing.any():
        settings = plan.settings.take(probing).changed(min_n=wanted[probing])
        plan.overwrite(probing, Plan(settings, take(plan.belief, probing)))
        plan.notes |= probing * PROBE
