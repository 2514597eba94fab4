"""The best sample size by branch and bound, for any family, loss and cost.

More data cannot raise the Bayes loss. So no size between two that were tried can cost less than the smaller one's
inspection plus the larger one's Bayes loss, however many local minima lie between them.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ebcost.core.arrays import Floats
from ebcost.core.compiled import scalar
from ebcost.core.families import Family
from ebcost.core.mixture import Prior
from ebcost.core.risk import at_stake, cost_of, unit_loss, with_spread
from ebcost.core.rule import rule_at
from ebcost.core.settings import Record

TIE = 1e-9
"""Totals this close to the lowest count as equal to it, and the smallest n among them wins."""
NOISE = 1e-13


@scalar
def allowed_sizes(s: Record) -> tuple[float, float, float]:
    """The first, last and step of the sizes that the settings allow. A lot too small for `min_n` overrules it."""
    step, cap = s["group_size"], np.floor(min(s["max_n"], s["lot_size"]))
    first, last = np.ceil(s["min_n"] / step) * step, np.floor(cap / step) * step
    if first > last:
        first = last = last or cap
    return first, last, step


@scalar
def least_total(s: Record, prices: Floats, low: float, high: float, loss: float) -> float:
    """A floor under the total for sizes from `low` to `high` whose unit loss is at least `loss`."""
    at_low, at_high = at_stake(s, low) * loss, s["least_cost"] * (high - low) + at_stake(s, high) * loss
    return cost_of(s, prices, low) + float(min(at_low, at_high))


@scalar
def minimise(evaluate: Callable[..., tuple[float, float]], given: Any, s: Record, prices: Floats) -> float:
    """The smallest best n, where `evaluate(n, *given)` is the unit loss of the rule for n, and the Bayes rule's."""
    first, last, step = allowed_sizes(s)
    sizes, totals, floors = [first], [0.0], [0.0]
    gaps = [(0, 0)]
    best, n, done = math.inf, first, 1
    sizes.pop(), totals.pop(), floors.pop()
    # First double n until inspection alone is too dear; then halve, widest first, each gap that could hold better.
    doubling = True
    while doubling or done < len(gaps):
        left, right = (len(sizes) - 1, -1) if doubling else gaps[done]
        if not doubling:
            done += 1
            low, high = sizes[left] + step, sizes[right] - step
            if low > high:
                continue
            floor = least_total(s, prices, low, high, floors[right])
            if floor > best * (1 + TIE) or floor >= totals[left] * (1 - NOISE):
                continue
            n = low + np.floor((high - low) / (2 * step)) * step
        loss, bayes_loss = evaluate(n, *given)
        sizes.append(n)
        totals.append(cost_of(s, prices, n) + at_stake(s, n) * loss)
        floors.append(bayes_loss)
        best = min(best, totals[-1])
        if left >= 0:
            gaps.append((left, len(sizes) - 1))
        if right >= 0:
            gaps.append((len(sizes) - 1, right))
        elif n == last or cost_of(s, prices, n + step) >= best:
            doubling = False
        else:
            n = min(max(2 * n, step), last)
    for tried in range(len(sizes)):
        if totals[tried] <= best * (1 + TIE):
            last = min(last, sizes[tried])
    return last


@scalar
def _decision_losses(n: float, family: Family, prior: Prior, s: Record) -> tuple[float, float]:
    rule, free = rule_at(family, prior, s, n, n < 0)
    bayes_loss = unit_loss(family, prior, s, n, free)
    if rule[:2] != free[:2]:
        return unit_loss(family, prior, s, n, rule), bayes_loss
    return with_spread(family, s, prior[3], n, rule[2], bayes_loss), bayes_loss


@scalar
def best_size(family: Family, prior: Prior, s: Record, prices: Floats) -> float:
    return minimise(_decision_losses, (family, prior, s), s, prices)
