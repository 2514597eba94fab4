"""The schemes that ebcost's plans are compared with. Each counts faults, or readings outside the limits."""

import re
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ebcost.core.arrays import Floats, Ints
from ebcost.errors import SettingsError
from ebcost.simulation import mil105e

OURS = "ebcost"
SPELLINGS = "mil105e:AQL or mil105e:AQL:LEVEL (mil105e:0.65), fixed:N:ACCEPT_MAX (fixed:80:1), everything, or nothing"


class Inspector(Protocol):
    """A scheme at work on a number of independent histories. Given fewer lots than that, it serves the first ones."""

    stops: Ints

    def plan(self, lot_size: Floats) -> tuple[Floats, Floats]:
        """The sample size, and the most faults on which the lot is accepted."""

    def learn(self, lot_size: Floats, found: Floats) -> None: ...


class FixedPlan(NamedTuple):
    """The same plan for every lot."""

    name: str
    n: float
    accept_max: float

    def start(self, histories: int) -> Inspector:
        return _Unchanging(self, np.zeros(histories, np.int64))


class Mil105e(NamedTuple):
    aql: float
    level: str = "II"

    @property
    def name(self) -> str:
        return f"mil105e:{self.aql:g}:{self.level}"

    def start(self, histories: int) -> Inspector:
        return mil105e.Switching(self.aql, self.level, histories)


Scheme = FixedPlan | Mil105e
EVERYTHING = FixedPlan("everything", np.inf, np.inf)
NOTHING = FixedPlan("nothing", 0, 0)


def fixed_plan(n: int, accept_max: int) -> FixedPlan:
    return FixedPlan(f"fixed:{n}:{accept_max}", float(n), float(accept_max))


def parse_scheme(text: object, place: str) -> Scheme:
    """The scheme that a user named in `place`."""
    spelled = str(text).strip().lower()
    if spelled in ("everything", "nothing"):
        return EVERYTHING if spelled == "everything" else NOTHING
    if fixed := re.fullmatch(r"fixed:(\d{1,12}):(\d{1,12})", spelled):
        return fixed_plan(int(fixed[1]), int(fixed[2]))
    if standard := re.fullmatch(r"mil105e:(\d*\.?\d+)(?::(.+))?", spelled):
        aql, level = float(standard[1]), (standard[2] or "II").upper()
        if aql not in mil105e.aqls():
            held = ", ".join(f"{aql:g}" for aql in mil105e.aqls())
            raise SettingsError(f"{place}: MIL-STD-105E has no AQL of {aql:g}. Choose, in percent, from {held}.")
        if level not in mil105e.LEVELS:
            raise SettingsError(
                f"{place}: MIL-STD-105E has no inspection level {level!r}. Choose from {', '.join(mil105e.LEVELS)}."
            )
        return Mil105e(aql, level)
    raise SettingsError(f"{place}: {text!r} is not a scheme. Write {SPELLINGS}.")


@dataclass
class _Unchanging:
    scheme: FixedPlan
    stops: Ints

    def plan(self, lot_size: Floats) -> tuple[Floats, Floats]:
        return np.minimum(self.scheme.n, lot_size), np.full(len(lot_size), float(self.scheme.accept_max))

    def learn(self, lot_size: Floats, found: Floats) -> None:
        """Nothing that is found changes the plan."""
