"""The arrays given to `Procedure.observe`, checked and turned into a Sample."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from ebcost.core.arrays import Bools, Floats, Sample
from ebcost.errors import DataError, nearest

_KEYWORDS = {
    "binomial": ("inspected", "defective", "good", "group_squares"),
    "poisson": ("inspected", "defects"),
    "normal": ("inspected", "mean", "sd", "outside"),
    "exponential": ("inspected", "mean", "censored", "outside"),
}
_LARGEST = 1e100


class _Observed:
    """One array for each keyword, with a value for every stream."""

    def __init__(self, found: Mapping[str, ArrayLike], streams: int) -> None:
        self.found, self.streams = found, streams

    def numbers(self, name: str) -> Floats:
        if name not in self.found:
            raise DataError(f"{name} is missing. Pass {name}=… with one value for each stream.")
        values = np.empty(self.streams)
        try:
            values[:] = np.asarray(self.found[name], dtype=float)
        except (TypeError, ValueError):
            raise DataError(f"{name} must be one number, or one for each of the {self.streams} streams.") from None
        return values

    def count(self, name: str, most: Floats | float = _LARGEST, of: str = "inspected", whole: bool = True) -> Floats:
        values = self.numbers(name)
        valid = (values >= 0) & (values <= _LARGEST)
        require(
            valid & (values == np.floor(values)) if whole else valid,
            name,
            values,
            "It cannot be " + ("negative, fractional or missing" if whole else "negative or missing"),
        )
        require(values <= most, name, values, f"It cannot be more than {of}")
        return values

    def measure(self, name: str, needed: Bools, least: float) -> Floats:
        values = np.where(needed, self.numbers(name), 0.0) if needed.any() else np.zeros(self.streams)
        remedy = "It must be a finite number" + (", and not negative" if least == 0 else "")
        require((values >= least) & (values <= _LARGEST), name, values, remedy)
        return values


def require(holds: Bools, name: str, values: Floats, remedy: str) -> None:
    if not holds.all():
        stream = int(np.argmin(holds))
        raise DataError(f"{name} is {values[stream]:g} for stream {stream}. {remedy}. Nothing was recorded.")


def read_lot_size(lot_size: ArrayLike, streams: int) -> Floats:
    values = _Observed({"lot_size": lot_size}, streams).numbers("lot_size")
    require(np.isnan(values) | ((values >= 1) & np.isfinite(values)), "lot_size", values, "It must be 1 or more")
    return values


def read_sample(family: str, found: Mapping[str, ArrayLike], lot_size: Floats, group_size: int) -> Sample:
    for name in found:
        if name not in _KEYWORDS[family]:
            raise DataError(f"{name} is not a {family} result. Did you mean {nearest(name, _KEYWORDS[family])}?")
    observed = _Observed(found, len(lot_size))
    n = observed.count("inspected", lot_size, "lot_size", whole=family != "poisson")
    squares = failures = outside = np.full(len(n), np.nan)
    if family == "binomial":
        total = _defectives(observed, n)
        if "group_squares" in found:
            squares = observed.count("group_squares", total * group_size, "defective × group_size")
            require(squares >= total, "group_squares", squares, "It cannot be less than defective")
    elif family == "poisson":
        total = observed.count("defects", np.where(n > 0, _LARGEST, 0), "0 when nothing was inspected")
    elif family == "normal":
        total = n * observed.measure("mean", n > 0, -_LARGEST)
        squares = np.maximum(n - 1, 0) * observed.measure("sd", n > 1, 0) ** 2
    else:
        total = n * observed.measure("mean", n > 0, 0)
        failures = n - observed.count("censored", n) if "censored" in found else n
    if "outside" in found:
        outside = observed.count("outside", n)
    return Sample(n, total, squares, failures, outside)


def _defectives(observed: _Observed, n: Floats) -> Floats:
    if "good" not in observed.found:
        return observed.count("defective", n)
    total = n - observed.count("good", n)
    if "defective" in observed.found:
        stated = observed.numbers("defective")
        require(stated == total, "defective", stated, "With good it must add up to inspected")
    return total
