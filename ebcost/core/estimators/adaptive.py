"""The default estimator: a Bayesian filter over the prior itself, which allows that the process may change.

Each lot either continues a regime, starts a new one, or is a stray that says nothing of the next. The state keeps a
few regimes, each begun at another time; a belief mixes what they predict with what a change could bring.
docs/learner.md gives the method, the constants and the limits.
"""

import math

import numpy as np

from ebcost.core.arrays import Belief, Floats
from ebcost.core.compiled import scalar
from ebcost.core.estimators import regime as regimes
from ebcost.core.estimators import within
from ebcost.core.estimators.regime import DOUBT, LEVEL, LOG_CHANCE, NODES, NOVELTY, PARTS, SIZE, WEIGHT, Frame
from ebcost.core.families import Family
from ebcost.core.flags import PROBE, PROCESS_CHANGED, SURPRISING_LOT
from ebcost.core.mixture import moments, pace, single
from ebcost.core.settings import SQUARED, Record

REGIMES = 3
INFORMED, SKIPPED, TYPICAL_N, STRAYS, WITHIN = range(1, 6)
HEADER = WITHIN + within.SIZE
SHIFTS = (2.5, 12.0, 200.0)
"""Sizes of a change, in sds of a lot's θ."""
CHANGED = PARTS + len(SHIFTS)
"""The first so many components of a belief describe a changed process."""
WIDTH, COMPONENTS, GROWTH = HEADER + REGIMES * SIZE, CHANGED + REGIMES * PARTS, 0

# The chances that a new regime is drawn from about the start, or is a shift of each size. An estimate is sized by
# the belief's variance, which far-off possibilities would swamp; a verdict needs them to be on its guard.
_ESTIMATING = (0.0, 0.98, 0.02, 2e-5)
_JUDGING_COUNTS = (0.85, 0.05, 0.1, 1e-4)
_JUDGING_READINGS = (0.0, 0.8, 0.2, 1e-4)
_FIRST_LOT = (0.9, 0.09, 0.01, 1e-5)
_FIRST_REGIMES = (0.85, 0.09, 0.04, 0.02)  # a start is far off more often than the first plan should pay for
_START_DOUBT = 1.2  # the variance of the level about the start, over the start's own variance
_STRAY_PRIOR, _STRAY_MEMORY = (0.3, 20.0), 200.0  # (strays, lots) assumed at first; lots remembered
_PATIENCE = 6  # a probe is due every so many lots
_SURPRISE = math.log(8)  # a lot is surprising if a change explains it so many times better than the leading regime
_LIKELY, _NOVELTY_KEPT = 0.5, 0.9  # a change is announced at this chance, older ones counting less with each lot

Origin = tuple[float, float, float, float]
"""Where a new regime may come from: its chance, and the node, level and doubt that it would start with."""


@scalar
def _regime(state: Floats, r: int) -> Floats:
    return state[HEADER + r * SIZE : HEADER + (r + 1) * SIZE]


@scalar
def _leader(state: Floats) -> int:
    leader = 0
    for r in range(REGIMES):
        leader = r if _regime(state, r)[WEIGHT] > _regime(state, leader)[WEIGHT] else leader
    return leader


@scalar
def _frame(family: Family, s: Record, state: Floats) -> Frame:
    mean, variance, _ = family.moments(s["start_a"], s["start_b"], s["start_within"])
    return mean, variance, within.estimate(state[WITHIN:HEADER], s["start_within"]) if family.HAS_WITHIN else 0.0


@scalar
def _hazards(s: Record, state: Floats) -> tuple[float, float]:
    """The chances that the next lot starts a new regime, and that otherwise it is a stray."""
    if state[INFORMED] == 0:
        return 1.0, 0.0
    change = max(s["change_rate"], 0.005 / (1 + state[INFORMED] / 20) ** 2)
    if s["loss"] == SQUARED:
        return change, change / 4
    return change, (_STRAY_PRIOR[0] + state[STRAYS]) / (_STRAY_PRIOR[1] + min(state[INFORMED], _STRAY_MEMORY))


@scalar
def _level_sd(family: Family, mean: float, sd: float) -> float:
    """The sd of a level whose Gauss–Hermite points reach about as far in θ as those of this sd would."""
    if math.isinf(family.LOW):
        return sd
    return math.log1p(math.sqrt(3) * sd / pace(family, mean)) / math.sqrt(3)


@scalar
def _about_start(family: Family, frame: Frame) -> tuple[float, float]:
    """The node with the start's tightness, and the doubt about the start's level."""
    mean, variance, _ = frame
    node = 0.0
    while node < NODES - 1 and family.lot_variance(mean, regimes.tightness(family, node + 0.125), variance) > variance:
        node += 0.25
    relative = variance / pace(family, mean) ** 2
    return node, _START_DOUBT * (relative if math.isinf(family.LOW) else min(relative, 2.0))


@scalar
def _origins(family: Family, s: Record, state: Floats, frame: Frame) -> tuple[Origin, Origin, Origin, Origin]:
    mean, variance, w = frame
    home_node, home_doubt = _about_start(family, frame)
    home_level, node, level, noise, chances = 0.0, home_node, 0.0, 0.0, _FIRST_LOT
    if state[INFORMED]:
        level, doubt, node, _ = regimes.summary(_regime(state, _leader(state)))
        mean, variance = regimes.lot_moments(family, frame, node, level, doubt)
        noise = family.item_variance(mean, w) / max(state[TYPICAL_N], 1.0)
        chances = _ESTIMATING if s["loss"] == SQUARED else _JUDGING_COUNTS if family.COUNTS else _JUDGING_READINGS
    elif math.isfinite(family.LOW):
        home_level = -home_doubt / 2 * (1 - 2 * mean / family.HIGH)  # keeps the first lot's mean near the start's
    # However alike lots have been, the larger shifts must stand out from the noise of a sample.
    near = _level_sd(family, mean, SHIFTS[0] * math.sqrt(variance))
    middle = _level_sd(family, mean, SHIFTS[1] * math.sqrt(variance + (noise if chances == _JUDGING_READINGS else 0.0)))
    far = _level_sd(family, mean, SHIFTS[2] * math.sqrt(variance + noise))
    mass = chances[0] + chances[1] + chances[2] + chances[3]
    return (
        (chances[0] / mass, home_node, home_level, home_doubt),
        (chances[1] / mass, node, level, near**2),
        (chances[2] / mass, node, level, middle**2),
        (chances[3] / mass, node, level, far**2),
    )


@scalar
def believe(family: Family, s: Record, states: Floats, i: int, belief: Belief, j: int) -> int:
    state = states[i]
    frame = _frame(family, s, state)
    change, stray = _hazards(s, state)
    usual = (1 - change) * (1 - stray)
    origins = _origins(family, s, state, frame)
    chance, node, level, doubt = origins[0]
    regimes.put_by_level(family, frame, node, level, doubt, (1 - usual) * chance, belief, j, 0)
    for shift in range(len(SHIFTS)):
        chance, node, level, doubt = origins[shift + 1]
        mean, variance = regimes.lot_moments(family, frame, node, level, doubt)
        regimes.put(family, belief, j, PARTS + shift, (1 - usual) * chance, mean, variance)
    for r in range(REGIMES):
        regime, k = _regime(state, r), CHANGED + r * PARTS
        for part in range(PARTS):
            regimes.put(family, belief, j, k + part, 0.0, frame[0], frame[1])
        weight = usual * regime[WEIGHT]
        if weight < 1e-12:
            continue
        level, doubt, node, spread = regimes.summary(regime)
        if math.isfinite(family.LOW) and doubt > 0.7:
            regimes.put_by_level(family, frame, node, level, doubt, weight, belief, j, k)
        elif weight > 0.2:
            regimes.put_by_tightness(family, frame, regime, weight, belief, j, k)
        else:  # a minor regime gets one component, since every plan pays for each
            mean, variance = regimes.lot_moments(family, frame, node - spread / 2, level, doubt)
            regimes.put(family, belief, j, k, weight, mean, variance)
    belief.within[j] = frame[2]
    overdue = state[SKIPPED] % _PATIENCE == _PATIENCE - 1 if state[SKIPPED] else state[0] % _PATIENCE == _PATIENCE - 1
    return PROBE if overdue else 0


def if_changed(belief: Belief) -> Belief:
    """The belief, given that the process has just changed."""
    weight, a, b = (np.ascontiguousarray(field[:, :CHANGED]) for field in belief[:3])
    return Belief(weight / weight.sum(axis=1, keepdims=True), a, b, belief.within)


def if_looser(family: Family, belief: Belief) -> Belief:
    """A single prior as loose as the history allows: twice as far out as each regime's loosest part."""
    loosest = np.zeros_like(belief.weight)
    loosest[:, CHANGED::PARTS] = belief.weight[:, CHANGED:].reshape(-1, REGIMES, PARTS).sum(axis=2)
    loosest[:, :CHANGED] = belief.weight[:, :CHANGED]
    mean, variance, _ = moments(family, belief)
    loose = moments(family, belief._replace(weight=loosest)).variance
    variance = np.minimum(loose**2 / variance, 0.999 * (mean - family.LOW) * (family.HIGH - mean))
    a, b = family.from_moments(mean, variance)
    return single(a, b, belief.within)


@scalar
def update(family: Family, s: Record, states: Floats, i: int, n: float, total: float, squares: float) -> int:
    state = states[i]
    empty = n == 0 and total == 0
    state[SKIPPED] = state[SKIPPED] + 1 if empty else 0
    if empty and not state[INFORMED]:
        return 0
    origins = _origins(family, s, state, _frame(family, s, state))
    widened = family.HAS_WITHIN and within.update(state[WITHIN:HEADER], s["start_within"], s["change_rate"], n, squares)
    frame = _frame(family, s, state)
    pool, flags = np.empty((REGIMES + 1, SIZE)), PROCESS_CHANGED if widened else 0
    if state[INFORMED]:
        flags |= _follow(family, s, state, frame, origins, n, total, pool)
    else:
        for r, chance in enumerate(_FIRST_REGIMES):
            origin = (chance, origins[r][1], origins[r][2], origins[r][3])
            pool[r, WEIGHT] = _start_regime(family, frame, (origin,), n, total, pool[r])
        _weigh(pool)
    _keep(pool, state)
    if empty:
        return 0
    state[INFORMED] += 1
    state[TYPICAL_N] += (n - state[TYPICAL_N]) / min(state[INFORMED], 10.0)
    return flags


@scalar
def _follow(
    family: Family,
    s: Record,
    state: Floats,
    frame: Frame,
    origins: tuple[Origin, ...],
    n: float,
    total: float,
    pool: Floats,
) -> int:
    """Fill `pool` with each regime after this lot, then the one that it may have started; return the lot's flags."""
    change, stray = _hazards(s, state)
    as_new = _start_regime(family, frame, origins, n, total, pool[REGIMES])
    pool[REGIMES, WEIGHT], leader, flags = math.log(change) + as_new, _leader(state), 0
    for r in range(REGIMES):
        evidence = _continue(family, frame, _regime(state, r), stray, as_new, n, total, pool[r])
        pool[r, WEIGHT] = np.log(_regime(state, r)[WEIGHT]) + math.log1p(-change) + evidence
        flags |= SURPRISING_LOT if r == leader and as_new - evidence > _SURPRISE else 0
    flags |= PROCESS_CHANGED if _weigh(pool) else 0
    if n or total:
        state[STRAYS] *= 1 - 1 / _STRAY_MEMORY if state[INFORMED] >= _STRAY_MEMORY else 1.0
        state[STRAYS] += pool[REGIMES, WEIGHT] * stray * (1 - change) / change
    return flags


@scalar
def _weigh(pool: Floats) -> bool:
    """Turn the regimes' log weights into chances, and say whether a change has become likely since the last."""
    top, mass, novelty = -math.inf, 0.0, 0.0
    for regime in pool:
        top = max(top, regime[WEIGHT])
    for regime in pool:
        regime[WEIGHT] = math.exp(regime[WEIGHT] - top)
        mass += regime[WEIGHT]
    for regime in pool:
        regime[WEIGHT] /= mass
        novelty += regime[WEIGHT] * regime[NOVELTY]
    for regime in pool:
        regime[NOVELTY] *= 0.0 if novelty > _LIKELY else _NOVELTY_KEPT
    return novelty > _LIKELY


@scalar
def _start_regime(
    family: Family, frame: Frame, origins: tuple[Origin, ...], n: float, total: float, regime: Floats
) -> float:
    """Fill `regime` as begun by this lot, and return the lot's log evidence if it was."""
    for at in range(SIZE):
        regime[at] = -math.inf if LOG_CHANCE <= at < LEVEL else 0.0
    regime[NOVELTY], best = 1.0, -math.inf
    for chance, node, level, doubt in origins:
        if chance == 0:
            continue
        typical = math.log(chance) + regimes.absorb(family, frame, node, level, doubt, n, total)[0]
        best = max(best, typical)
        if typical < best - 6:
            continue
        mass = 0.0
        for j in range(NODES):
            mass += math.exp(_log_node_prior(j - node))
        for j in range(NODES):
            evidence, new_level, new_doubt = regimes.absorb(family, frame, j + 0.0, level, doubt, n, total)
            evidence += math.log(chance / mass) + _log_node_prior(j - node)
            regimes.add_evidence(regime, j, evidence, new_level, new_doubt)
    return regimes.normalise(regime)


@scalar
def _log_node_prior(tighter_by: float) -> float:
    """Exponential tails. The tight one is steeper: too tight a prior calls for samples too small to correct it."""
    return (1 - math.sqrt(1 + tighter_by * tighter_by)) * (2.5 if tighter_by > 0 else 1.1)


@scalar
def _continue(
    family: Family, frame: Frame, old: Floats, stray: float, as_new: float, n: float, total: float, regime: Floats
) -> float:
    """Fill `regime` with `old` after this lot, and return the lot's log evidence under it."""
    as_stray, as_usual = math.log(stray) + as_new, math.log1p(-stray)
    regime[NOVELTY] = old[NOVELTY]
    for j in range(NODES):
        level, doubt = old[LEVEL + j], old[DOUBT + j]
        regime[LOG_CHANCE + j], regime[LEVEL + j], regime[DOUBT + j] = as_stray, level, doubt
        evidence, level, doubt = regimes.absorb(family, frame, j + 0.0, level, doubt, n, total)
        regimes.add_evidence(regime, j, as_usual + evidence, level, doubt)
        regime[LOG_CHANCE + j] += old[LOG_CHANCE + j]
    return regimes.normalise(regime)


@scalar
def _keep(pool: Floats, state: Floats) -> None:
    """Merge the two regimes that lose least by it (Runnalls's criterion), and store what is left."""
    summaries = np.empty((REGIMES + 1, 4))
    for r in range(REGIMES + 1):
        summaries[r, 0], summaries[r, 1], summaries[r, 2], summaries[r, 3] = regimes.summary(pool[r])
    kept, dropped, least = 0, 1, math.inf
    for one in range(REGIMES):
        for two in range(one + 1, REGIMES + 1):
            weight = pool[one, WEIGHT] + pool[two, WEIGHT]
            share, loss = pool[two, WEIGHT] / weight if weight else 0.0, 0.0
            for at in (0, 2):
                gap, first, second = (
                    summaries[two, at] - summaries[one, at],
                    summaries[one, at + 1],
                    summaries[two, at + 1],
                )
                pooled = (1 - share) * (first + share * gap * gap) + share * second
                loss += (1 - share) * math.log(pooled / first) + share * math.log(pooled / second)
            if loss * math.sqrt(weight) < least:
                kept, dropped, least = one, two, loss * math.sqrt(weight)
    regimes.merge(pool[kept], pool[dropped])
    for r in range(REGIMES):
        for at in range(SIZE):
            state[HEADER + r * SIZE + at] = pool[r + (r >= dropped), at]
