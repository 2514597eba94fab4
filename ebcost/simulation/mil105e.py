"""MIL-STD-105E single sampling by attributes, with its switching rules. Limit numbers are waived."""

import csv
from functools import cache

import numpy as np

from ebcost.core.arrays import Floats, Ints
from ebcost.resources import data_folder

LEVELS = ("S-1", "S-2", "S-3", "S-4", "I", "II", "III")
SEVERITIES = ("normal", "tightened", "reduced")
NORMAL, TIGHTENED, REDUCED = range(3)


def aqls() -> list[float]:
    """The acceptable quality levels that the tables hold, in percent."""
    return sorted({float(row["aql"]) for row in _table("single_plans")})


class Switching:
    """Any number of suppliers under one AQL and inspection level, each starting on normal inspection."""

    def __init__(self, aql: float, level: str, histories: int) -> None:
        self._smallest_lots, self._plans = _plans(aql, level)
        self.severity = np.full(histories, NORMAL)
        # How often the standard would have stopped acceptance; a comparison carries on, tightened.
        self.stops = np.zeros(histories, np.int64)
        self._accepted_in_a_row = np.zeros(histories, np.int64)
        self._rejected_this_spell = np.zeros(histories, np.int64)

    def plan(self, lot_size: Floats) -> tuple[Floats, Floats]:
        """The sample size, and the most faults on which the lot is accepted."""
        n, _, reject_on = self._lookup(lot_size)
        return np.minimum(n, lot_size), reject_on - 1.0

    def learn(self, lot_size: Floats, found: Floats) -> None:
        _, accept_on, reject_on = self._lookup(lot_size)
        running = slice(len(found))
        before, run, spell = (
            self.severity[running],
            self._accepted_in_a_row[running],
            self._rejected_this_spell[running],
        )
        rejected = found >= reject_on
        second_in_five = rejected & (spell > 0) & (run <= 3)
        run[:] = np.where(rejected, 0, run + 1)
        spell += rejected
        normal, tightened, reduced = (before == severity for severity in (NORMAL, TIGHTENED, REDUCED))
        self.stops[running] += tightened & rejected & (spell == 5)
        after = np.select(
            [
                normal & second_in_five,
                normal & (run >= 10),
                tightened & (run >= 5),
                reduced & (found > accept_on),
            ],
            [TIGHTENED, REDUCED, NORMAL, NORMAL],
            before,
        )
        run[after != before] = spell[after != before] = 0
        self.severity[running] = after

    def _lookup(self, lot_size: Floats) -> Ints:
        band = np.maximum(np.searchsorted(self._smallest_lots, lot_size, side="right") - 1, 0)
        return np.transpose(self._plans[band, self.severity[: len(band)]])


@cache
def _plans(aql: float, level: str) -> tuple[Ints, Ints]:
    """Each band's smallest lot, and its (n, ac, re), shaped (bands, severities, 3)."""
    plans = {
        (row["code_letter"], row["severity"]): [int(row[name]) for name in ("n", "ac", "re")]
        for row in _table("single_plans")
        if float(row["aql"]) == aql
    }
    bands = _table("code_letters")
    by_band = [[plans[band[level], severity] for severity in SEVERITIES] for band in bands]
    return np.array([int(band["lot_min"]) for band in bands]), np.array(by_band)


@cache
def _table(name: str) -> list[dict[str, str]]:
    with (data_folder() / "mil105e" / f"{name}.csv").open(newline="") as file:
        return list(csv.DictReader(file))
