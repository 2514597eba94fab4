import itertools
import math

import numpy as np
import pytest

from ebcost import ProductDesign
from tests.product.systems import beta, costs, fixed_risk, gamma, life, mean_weight_k, normal, systems


def random_component(rng, cost, max_n):
    a, b = rng.choice([0.2, 1, 3, 9], 2) * rng.uniform(0.5, 1.5, 2)
    return rng.choice(
        [
            beta(a, b, cost, max_n=max_n),
            gamma(a, a * rng.uniform(0.5, 2), cost, max_n=max_n),
            normal(rng.choice([0, 0.1, 1, -1]), rng.uniform(0.3, 1.5), b, cost, max_n=max_n),
            life(2.2 + a, 1 + a, cost, max_n=max_n),
        ]
    )


@pytest.mark.parametrize("limited", [False, True], ids=["no budget", "budget"])
@pytest.mark.parametrize(("count", "largest"), [(1, 400), (2, 90), (3, 24), (5, 6)])
def test_second_stage_equals_exhaustive_search(count, largest, limited):
    rng = np.random.default_rng(count)
    grid = np.array(list(itertools.product(range(largest + 1), repeat=count)))
    for _ in range(120):
        prices = rng.choice([1, 1, 2, 3, rng.uniform(1, 30)], count) * 10 ** rng.uniform(-5, -1.5)
        components = [random_component(rng, price, largest) for price in prices.tolist()]
        if rng.random() < 0.2:
            components = components[:1] * count
        risks, spent = fixed_risk(components, grid), grid @ costs(components)
        budget = max(spent[risks.argmin()], prices[0]) * rng.uniform(0.1, 1.1) if limited else None
        sizes = ProductDesign(components, budget=budget).totals(0, 0)
        assert sizes @ costs(components) <= (budget or math.inf)
        assert fixed_risk(components, sizes) == pytest.approx(risks[spent <= (budget or math.inf)].min(), rel=2e-9)


def test_second_stage_after_a_pilot_equals_exhaustive_search_of_what_is_left():
    design = ProductDesign([beta(2, 1, 2e-4, max_n=25), gamma(2, 3, 7e-4)], budget=0.016)
    further = np.array(list(itertools.product(range(21), range(40))))
    further = further[(further + np.array([5, 3])) @ [2e-4, 7e-4] <= 0.016 + 1e-15]
    for passed, faults in itertools.product(range(6), range(8)):
        risks = fixed_risk([beta(2 + passed, 6 - passed, 2e-4), gamma(2 + faults, 6, 7e-4)], further)
        assert (design.totals([5, 3], [passed, faults]) - [5, 3]).tolist() == further[risks.argmin()].tolist()


def test_components_that_pay_only_together_are_both_tested():
    # With means of 0, no item of one component is worth anything until the other has been tested too.
    assert ProductDesign([normal(0, 1, 1, 0.01)] * 2).totals(0, 0).tolist() == [8, 8]


def test_no_exchange_of_items_improves_fifty_components_within_a_budget():
    rng = np.random.default_rng(5)
    components = [beta(rng.uniform(30, 90), rng.uniform(1, 2), rng.uniform(1, 4) * 1e-8) for _ in range(50)]
    sizes = ProductDesign(components, budget=2e-4).totals(0, 0)
    steps = np.vstack([np.eye(50), -np.eye(50), np.zeros(50)])
    nearby = sizes + (steps[:, None] + steps).reshape(-1, 50)
    nearby = nearby[(nearby >= 0).all(axis=1) & (nearby @ costs(components) <= 2e-4)]
    assert 0.999 * 2e-4 < sizes @ costs(components) <= 2e-4
    assert fixed_risk(components, sizes) <= fixed_risk(components, nearby).min() * (1 + 2e-9)


def test_a_budget_that_is_a_whole_number_of_items_is_spent_in_full():
    assert ProductDesign([beta(1, 1, 0.1)] * 2, loss_scale=1e4, budget=0.3).totals(0, 0).sum() == 3


def test_paper_rule_is_the_papers_formula():
    components = [beta(9, 1, 1e-4), gamma(6, 4, 1e-2), life(10, 9, 3e-3)]
    design = ProductDesign(components, "paper", loss_scale=1e4)
    assert design.pilot.tolist() == [100, 32, 43]
    after = [beta(9 + 85, 1 + 15, 0), gamma(6 + 40, 4 + 32, 0), life(10 + 43, 9 + 51.5, 0)]
    mean, weight, k = map(np.array, zip(*map(mean_weight_k, after), strict=True))
    square = mean**2 + k / weight
    wanted = np.floor(np.sqrt(k * square.prod() / square / (costs(components) / 1e4)) - [10, 4, 9])
    assert design.totals(design.pilot, [85, 40, 51.5]).tolist() == wanted.tolist()


@pytest.mark.parametrize("rule", ["exact", "paper"])
@pytest.mark.parametrize("budget", [1e-5, 3e-3])
def test_both_stages_keep_within_the_budget_and_max_n(rule, budget):
    components = [beta(9, 1, 1e-6, max_n=20), beta(2, 3, 3e-6), beta(1, 1, 2e-6, max_n=0)]
    design = ProductDesign(components, rule, budget=budget)
    sizes = design.totals(design.pilot, np.random.default_rng(0).integers(0, design.pilot + 1, (300, 3)))
    assert (sizes >= design.pilot).all()
    assert (sizes.max(axis=0) <= [20, math.inf, 0]).all()
    assert (sizes @ costs(components)).max() <= budget * (1 + 1e-9)


@pytest.mark.parametrize("rule", ["exact", "paper"])
def test_a_pilot_that_overran_its_limits_gets_no_top_up(rule):
    design = ProductDesign([beta(1, 1, 1e-6, max_n=5), beta(1, 1, 1e-6)], rule, budget=2e-5)
    assert design.totals([12, 12], [6, 6]).tolist() == [12, 12]


@pytest.mark.parametrize("rule", ["exact", "paper"])
def test_leading_axes_broadcast(rule):
    design = ProductDesign(systems(1e-5)["mixed"], rule)
    total = np.random.default_rng(1).integers(1, 10, (2, 3, 4))
    sizes, estimate = design.totals([10, 10, 10, 10], total), design.estimate(10, total)
    assert sizes.dtype == np.int64
    for where in np.ndindex(2, 3):
        alone = design.estimate(10, total[where])
        assert sizes[where].tolist() == design.totals(10, total[where]).tolist()
        assert (estimate.mean[where], estimate.sd[where], estimate.lower[where]) == (alone.mean, alone.sd, alone.lower)
    assert design.totals(10, np.empty((0, 4))).shape == (0, 4)


def test_loss_scale_is_the_same_as_cheaper_items():
    plain, scaled = ProductDesign(systems(2**-14)["binomial"]), ProductDesign(systems(1)["binomial"], loss_scale=2**14)
    assert plain.pilot.tolist() == scaled.pilot.tolist()
    assert plain.totals(8, [7, 2]).tolist() == scaled.totals(8, [7, 2]).tolist()
    assert (scaled.risk, scaled.bound) == pytest.approx((plain.risk * 2**14, plain.bound * 2**14))


def test_fractional_exposure_is_topped_up_by_whole_units():
    further = ProductDesign(systems(1e-4)["poisson"]).totals([2.5, 3], [4, 1]) - [2.5, 3]
    assert (further > 0).all()
    assert (further % 1 == 0).all()
