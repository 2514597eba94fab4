"""What simulated lots really come from: a prior, one value or a mixture, any of which may change at a stage."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from ebcost.core import families
from ebcost.core.arrays import Belief, Floats
from ebcost.errors import SettingsError
from ebcost.simulation.vary import label
from ebcost.spec import parse_prior
from ebcost.spec.priors import prior_remedy, range_of_theta

_POINT_WEIGHT = 1e12  # a single value is a conjugate prior worth this many items
_NEAR_EDGE = 1e-15  # no conjugate prior has a mean of exactly 0 or 1


class Era(NamedTuple):
    """The stages that share one distribution of θ."""

    stages: range
    belief: Belief
    """Of one row."""
    parameters: dict[str, float]
    """As the user wrote them; a mixture has none."""

    def priors(self, rng: np.random.Generator, lots: int) -> tuple[Floats, Floats]:
        """The (a, b) of the component that each lot comes from."""
        weight, a, b = self.belief.weight[0], self.belief.a[0], self.belief.b[0]
        component = rng.choice(len(weight), lots, p=weight) if len(weight) > 1 else np.zeros(lots, np.int64)
        return a.take(component), b.take(component)


class Truth(NamedTuple):
    name: str
    eras: list[Era]


def parse_truth(family: str, truth: object, stages: int, place: str) -> Truth:
    """One entry of a grid's `truths`."""
    keys = _table(truth, place)
    name = str(keys.pop("name")) if "name" in keys else label(keys)
    eras: list[Era] = []
    first = 1
    while "change" in keys:
        change = _table(keys.pop("change"), f"{place}.change")
        stage = change.pop("stage", None)
        if not isinstance(stage, Integral) or not first < int(stage) <= stages:
            raise SettingsError(
                f"{place}.change.stage is {'missing' if stage is None else repr(stage)}. "
                f"Give the first stage of the new truth, a whole number from {first + 1} to stages = {stages}."
            )
        eras.append(_era(family, keys, range(first, int(stage)), place))
        keys, first, place = _within_sd(keys) | change, int(stage), f"{place}.change"
    return Truth(name, [*eras, _era(family, keys, range(first, stages + 1), place)])


def _era(family: str, keys: dict[str, Any], stages: range, place: str) -> Era:
    if "mixture" in keys:
        return Era(stages, _mixture(family, keys, place), {})
    a, b, within = _component(family, keys, place)
    belief = Belief(np.ones((1, 1)), np.full((1, 1), a), np.full((1, 1), b), np.full(1, within))
    return Era(stages, belief, {key: float(value) for key, value in keys.items()})


def _mixture(family: str, keys: dict[str, Any], place: str) -> Belief:
    parts = keys["mixture"]
    if not isinstance(parts, list | tuple) or not parts or set(keys) - {"mixture", "within_sd"}:
        raise SettingsError(
            f"{place} is {keys!r}. Write a mixture as "
            "{ mixture = [{ weight = 0.95, value = 0.002 }, { weight = 0.05, mean = 0.1, sd = 0.02 }] }."
        )
    components = []
    for number, part in enumerate(parts, 1):
        where = f"{place}.mixture[{number}]"
        own = _within_sd(keys) | _table(part, where)
        weight = own.pop("weight", None)
        if not _is_number(weight) or weight <= 0:
            raise SettingsError(f"{where}.weight is {weight!r}. Give this part's share of the lots, above 0.")
        components.append((weight, *_component(family, own, where)))
    weights, a, b, within = np.array(components, dtype=float).T.copy()
    if not math.isclose(weights.sum(), 1, abs_tol=1e-3):
        raise SettingsError(f"{place}: the mixture's weights add up to {weights.sum():g}. Make them add up to 1.")
    if np.ptp(within):
        raise SettingsError(f"{place}: the parts of a mixture share one within_sd. Give it once, beside `mixture`.")
    return Belief((weights / weights.sum())[None], a[None], b[None], within[:1])


def _component(family: str, keys: dict[str, Any], place: str) -> tuple[float, float, float]:
    for key, value in keys.items():
        if not _is_number(value):
            raise SettingsError(
                f"{place}.{key} is {value!r}. A truth is {prior_remedy(family)}, {{ value = … }} or "
                "{ mixture = […] }, in numbers; it may also have a name and a change."
            )
    if "value" in keys:
        keys = _point(family, keys, place)
    a, b, within = parse_prior(family, keys, place)
    return float(a), float(b), float(within)


def _point(family: str, keys: dict[str, Any], place: str) -> dict[str, Any]:
    """The keys of a prior too tight to tell from `value`."""
    module, value = families.family(family), keys["value"]
    expected = {"value"} if module.PARAMETERS else {"value", "within_sd"}
    if set(keys) != expected:
        raise SettingsError(f"{place} has {', '.join(keys)}. Give a single value as {' and '.join(sorted(expected))}.")
    if module.COUNTS and value in (module.LOW, module.HIGH):
        value = abs(value - _NEAR_EDGE)
    if not module.LOW < value < module.HIGH:
        raise SettingsError(f"{place}.value is {value:g}. Make it {range_of_theta(family)}.")
    within = (keys.get("within_sd") or 1.0) ** 2  # parse_prior refuses a within_sd of 0
    return _within_sd(keys) | {"mean": value, "sd": math.sqrt(module.item_variance(value, within) / _POINT_WEIGHT)}


def _within_sd(keys: Mapping[str, Any]) -> dict[str, Any]:
    """What a mixture's parts and a change inherit."""
    return {"within_sd": keys["within_sd"]} if "within_sd" in keys else {}


def _table(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise SettingsError(f"{place} is {value!r}. Give a table, such as {{ mean = 0.02, sd = 0.01 }}.")
    return dict(value)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
