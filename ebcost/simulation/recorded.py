"""A recorded lot made whole: the items that were inspected, and imputed ones for the rest."""

import numpy as np
from scipy.special import chdtri

from ebcost.core import families, mixture
from ebcost.core.arrays import Belief, Floats, Sample
from ebcost.core.learning import sample_size
from ebcost.core.operating import fault_rates
from ebcost.core.settings import Settings
from ebcost.simulation.attributes import counting

_UNUSUAL_SPREAD = 1e-3


class WholeLots:
    """One lot from each history. Every scheme samples the same lots, so that their costs can be compared in pairs."""

    def __init__(
        self, settings: Settings, prior: Belief, recorded: Sample, size: Floats, rng: np.random.Generator
    ) -> None:
        """`prior` has one component; with the record, it gives the posterior from which each lot's θ is drawn."""
        self.size, self.recorded_items, self._rng = size, recorded.inspected, rng
        self._family = family = families.family(settings.family)
        posterior, _ = mixture.update(family, prior, sample_size(family, recorded), recorded.total)
        self._theta = family.draw_theta(rng, posterior.a[:, 0], posterior.b[:, 0], len(size))
        self._within = _own_spread(recorded, prior.within) if family.HAS_WITHIN else prior.within
        rates = fault_rates(family, settings.records, self._theta, self._within)
        self._unrecorded_faults = counting(family).draw_sample(
            rng, rates, self._within, np.maximum(size - recorded.inspected, 0)
        )
        self._recorded_faults = self._recorded = recorded
        if not family.COUNTS:
            # A lot reported by its mean alone leaves its sd, and its readings outside the limits, to be imputed too.
            squares = family.draw_sample(rng, self._theta, self._within, recorded.inspected).squares
            outside = counting(family).draw_sample(rng, rates, self._within, recorded.inspected).total
            self._recorded = recorded._replace(squares=_known(recorded.squares, squares))
            self._recorded_faults = recorded._replace(total=_known(recorded.outside, outside))
        self.faults: Floats = self._recorded_faults.total + self._unrecorded_faults.total

    def count(self, n: Floats) -> Floats:
        """The faults in a sample of n: recorded items without replacement, and imputed ones only once they run out."""
        draw_part, known = counting(self._family).draw_part, np.minimum(n, self.recorded_items)
        found: Floats = draw_part(self._rng, self._recorded_faults, known).total
        return found + draw_part(self._rng, self._unrecorded_faults, n - known).total  # type: ignore[no-any-return]

    def sample(self, n: Floats, faults: Floats) -> Sample:
        """All that a sample of n shows, `faults` being its count."""
        if self._family.COUNTS:
            return Sample(n, faults, *np.full((3, len(n)), np.nan))
        known = self._family.draw_part(self._rng, self._recorded, np.minimum(n, self.recorded_items))
        more = self._family.draw_sample(self._rng, self._theta, self._within, n - known.inspected)
        sizes = known.inspected * more.inspected * n
        apart = (known.total * more.inspected - more.total * known.inspected) ** 2
        squares = known.squares + more.squares + np.divide(apart, sizes, out=np.zeros(len(n)), where=sizes > 0)
        return Sample(n, known.total + more.total, squares, known.failures + more.failures, faults)


def _known(recorded: Floats, imputed: Floats) -> Floats:
    return np.where(np.isnan(recorded), imputed, recorded)


def _own_spread(recorded: Sample, usual: Floats) -> Floats:
    """Each lot's within-lot variance: the stream's, unless its readings are too spread out for that to be believed."""
    freedom = np.maximum(recorded.inspected - 1, 1)
    unusual = recorded.squares > usual * chdtri(freedom, _UNUSUAL_SPREAD)
    return np.where(unusual, recorded.squares / freedom, usual)
