"""The shapes in which samples, beliefs and rules travel. The leading axis is the stream, or the lot."""

from collections.abc import Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


class Sample(NamedTuple):
    """What was found in each lot, as sufficient statistics. NaN marks what is unknown or does not apply."""

    inspected: Floats
    """Items, or exposure; 0 is a skipped lot."""
    total: Floats
    """Defectives, faults, the sum of the readings, or the time on test."""
    squares: Floats
    """normal: the sum of squared deviations from the sample's mean. binomial: the sum of squared group counts."""
    failures: Floats
    """exponential: the lifetimes that were not censored."""
    outside: Floats
    """normal and exponential: the readings outside the specification limits."""


class Belief(NamedTuple):
    """A mixture of conjugate priors on each stream's θ, shaped (streams, components).

    (a, b) is (alpha, beta), (shape, rate), (mean, variance) or (shape, scale), by family.
    """

    weight: Floats
    a: Floats
    b: Floats
    within: Floats
    """Shaped (streams,). normal: the variance of one reading about its lot's mean."""


class Rule(NamedTuple):
    """Accept when `lower <= total <= upper` and the sample's sd is at most `sd_max`; open ends are infinite."""

    lower: Floats
    upper: Floats
    sd_max: Floats


Rows = TypeVar("Rows", Sample, Belief, Rule)


def take(rows: Rows, index: Ints | Bools | slice) -> Rows:
    """The chosen rows of every field."""
    return type(rows)(*(field[index] for field in rows))


def joined(parts: Sequence[Rows]) -> Rows:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
