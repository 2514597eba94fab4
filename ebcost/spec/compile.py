"""Specs to arrays: one record for each, and their prices in one table."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ebcost.core.settings import LARGEST_N, LOSSES, RECORD, CostTable, Settings
from ebcost.errors import SettingsError

if TYPE_CHECKING:
    from ebcost.spec.model import Spec


def compile_specs(specs: Sequence["Spec"]) -> Settings:
    """The specs share a family, a loss and an estimator."""
    prices: list[tuple[float, float, float]] = []
    records = np.array([_record(spec, prices) for spec in specs], dtype=RECORD)
    first = specs[0]
    if len(specs) > 1 and any(callable(spec.cost) for spec in specs):
        raise SettingsError("cost is a function for some of these streams but not the same for all. Use tiers.")
    table = CostTable(first.cost) if callable(first.cost) else None
    return Settings(first.family, first.loss, first.estimator, records, np.array(prices), table)


def _record(spec: "Spec", prices: list[tuple[float, float, float]]) -> tuple[float, ...]:
    """The fields of RECORD, in order. The spec's tiers are appended to `prices`."""
    tiers = spec.cost if isinstance(spec.cost, tuple) else ((0, 0.0 if callable(spec.cost) else spec.cost),)
    price_from, so_far, previous, previous_price = len(prices), 0.0, 0, 0.0
    for start, price in tiers:
        so_far += (start - previous) * previous_price
        prices.append((float(start), so_far, price))
        previous, previous_price = start, price
    return (
        LOSSES.index(spec.loss),
        spec.reject_when == "below",
        spec.estimator == "adaptive",
        price_from,
        len(prices),
        min(price for _, price in tiers),
        spec.setup_cost,
        spec.loss_scale,
        spec.break_even or 0.0,
        spec.escape_cost or 0.0,
        spec.sorting_cost,
        -math.inf if spec.lower_limit is None else spec.lower_limit,
        math.inf if spec.upper_limit is None else spec.upper_limit,
        spec.lot_size or math.inf,
        spec.group_size,
        spec.min_n,
        spec.max_n or LARGEST_N,
        math.inf if spec.max_accept is None else spec.max_accept,
        *((spec.protect.rate, spec.protect.risk) if spec.protect else (0.0, 1.0)),
        spec.change_rate,
        spec.change_shift,
        (spec.max_within_sd or math.inf) ** 2,
        *(spec.parsed_start or (math.nan,) * 3),
    )
