"""Means and standard errors over replicates, kept in a form whose size does not grow with their number."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ebcost.core.arrays import Floats


class Tally(NamedTuple):
    """Each measure's mean over `replicates`, and its sum of squared deviations; both shaped (rows, measures)."""

    replicates: int
    mean: Floats
    squares: Floats

    @classmethod
    def of(cls, rows: Iterable[Sequence[Floats]]) -> "Tally":
        """From each row's measures, every one an array with a value per replicate. Rows are read one at a time."""
        means, squares = [], []
        for measures in rows:
            values = np.array(measures, dtype=float)
            mean = values.mean(axis=1)
            values -= mean[:, None]
            means.append(mean)
            squares.append(np.einsum("ij,ij->i", values, values))
        return cls(values.shape[1], np.array(means), np.array(squares))

    def merge(self, other: "Tally") -> "Tally":
        """The tally of both sets of replicates together."""
        replicates = self.replicates + other.replicates
        gap, share = other.mean - self.mean, other.replicates / replicates
        return Tally(
            replicates, self.mean + gap * share, self.squares + other.squares + gap**2 * self.replicates * share
        )

    @property
    def standard_error(self) -> Floats:
        """Of each mean; unknown from a single replicate."""
        if self.replicates == 1:
            return np.full_like(self.mean, np.nan)
        return np.sqrt(self.squares / (self.replicates - 1) / self.replicates)
