"""Procedure: plan, inspect, decide and learn, for many independent streams in step."""

import numpy as np
from numpy.typing import ArrayLike

from ebcost.core.arrays import Sample
from ebcost.engine.decision import Decision
from ebcost.engine.observations import read_lot_size, read_sample
from ebcost.engine.plan import Plan
from ebcost.engine.streams import Streams
from ebcost.errors import SettingsError
from ebcost.spec import Spec


class Procedure:
    """Streams that share a spec and each learn their own prior. Every value in and out is an array, one a stream.

    Examples
    --------
    >>> procedure = Procedure(Spec(family="binomial", loss="lot", cost=1, lot_size=2000, escape_cost=50), streams=2)
    >>> procedure.observe(inspected=procedure.plan().n, defective=[0, 30]).reject
    array([False,  True])
    """

    def __init__(self, spec: Spec, streams: int = 1) -> None:
        if not isinstance(streams, int | np.integer) or streams < 1:
            raise SettingsError(f"streams is {streams!r}. Make it a whole number, 1 or more.")
        spec.starting_prior()
        self.spec, self.streams = spec, int(streams)
        self._streams = Streams(spec.settings, self.streams)
        self._plan: Plan | None = None

    def plan(self, lot_size: ArrayLike | None = None) -> Plan:
        """The plan for each stream's next lot; `lot_size` overrides the setting for that lot."""
        if lot_size is not None:
            return self._streams.plan(read_lot_size(lot_size, self.streams))
        if self._plan is None:
            self._plan = self._streams.plan()
        return self._plan

    def observe(self, *, lot_size: ArrayLike | None = None, **found: ArrayLike) -> Decision:
        """Decide each stream's lot from what was found in it, then learn from it. Bad input changes nothing.

        Parameters
        ----------
        inspected
            The number really inspected; 0 records a skipped lot.
        defective or good, group_squares
            binomial. The sum of the groups' squared counts serves `moments` when `group_size` is above 1.
        defects
            poisson.
        mean, sd, outside
            normal. The number of readings outside the limits serves `max_accept`.
        mean, censored, outside
            exponential. `mean` is the time on test per item, and `censored` counts those that had not failed.
        """
        plan = self.plan(lot_size)
        sample = read_sample(self.spec.family, found, plan.setting("lot_size"), self.spec.group_size)
        return Decision(plan, sample, self.learn(sample))

    def learn(self, sample: Sample) -> np.ndarray:
        """The learning half of `observe`, for samples known to be valid. Returns the flags that each raised."""
        self._plan = None
        return self._streams.learn(self._streams.everyone, sample)
