import itertools

import numpy as np
import pytest
from scipy import stats

from ebcost import ProductDesign
from tests.product.systems import (
    beta,
    carry_out,
    costs,
    draw_means,
    draw_totals,
    fixed_risk,
    gamma,
    life,
    normal,
    systems,
)

KINDS = list(systems(1))


def within_error(values, expected):
    return abs(values.mean() - expected) < 4 * stats.sem(values)


@pytest.mark.parametrize("kind", KINDS)
def test_exact_risk_formula_agrees_with_simulation(kind):
    components, rng = systems(1e-3)[kind], np.random.default_rng(2)
    design = ProductDesign(components)
    sizes, risk = design.single_stage
    theta = draw_means(components, 200_000, rng)
    error = design.estimate(sizes, draw_totals(components, theta, sizes, rng)).mean - theta.prod(axis=1)
    assert sizes.any()
    assert risk == pytest.approx(fixed_risk(components, sizes), rel=1e-10)
    assert within_error(error**2 + sizes @ costs(components), risk)


@pytest.mark.parametrize("kind", KINDS)
def test_two_stage_risk_agrees_with_simulation_and_exact_is_best(kind):
    components = systems(1e-4)[kind]
    exact, paper = ProductDesign(components), ProductDesign(components, "paper")
    for design in (exact, paper):
        truth, sizes, total = carry_out(design, components, 100_000, seed=3)
        assert within_error((design.estimate(sizes, total).mean - truth) ** 2 + sizes @ costs(components), design.risk)
        assert design.expected_totals == pytest.approx(sizes.mean(axis=0), rel=0.01)
    assert exact.risk < min(paper.risk, exact.single_stage.risk)


@pytest.mark.parametrize("budget", [None, 0.004])
@pytest.mark.parametrize("cost", [1e-1, 1e-2, 1e-3, 1e-6])
def test_exact_is_never_worse_than_the_paper_or_a_single_stage(cost, budget):
    components = [beta(2, 1, cost), gamma(2, 3, 3 * cost, max_n=500)]
    exact, paper = (ProductDesign(components, rule, budget=budget) for rule in ("exact", "paper"))
    assert exact.risk <= min(paper.risk, exact.single_stage.risk) * (1 + 1e-9)


@pytest.mark.parametrize("rule", ["exact", "paper"])
def test_both_rules_come_within_two_percent_of_the_bound(rule):
    design, rng = ProductDesign([beta(1, 1, 1e-8)] * 2, rule), np.random.default_rng(4)
    assert design.bound == pytest.approx(2 * 2 * 1e-4 * np.pi / 8 / 2)
    assert 1 < design.risk / design.bound < 1.02
    assert within_error(
        design.risk_after(design.pilot, rng.binomial(design.pilot, rng.random((100_000, 2)))), design.risk
    )
    assert design.single_stage.risk / design.bound == pytest.approx(1.2, abs=0.001)


def test_exact_halves_the_papers_risk_by_running_no_pilot():
    exact, paper = (ProductDesign([beta(9, 1, 1e-3)] * 4, rule) for rule in ("exact", "paper"))
    assert not exact.pilot.any()
    assert exact.risk <= 0.55 * paper.risk


def test_no_pilot_is_run_where_it_cannot_change_the_top_up():
    design = ProductDesign([normal(3, 1, 2, 1e-4)])
    assert (design.pilot.tolist(), design.totals(0, 0).tolist()) == ([0], [196])


def test_pilot_is_the_best_of_all_small_pilots():
    priors, cost = [(1, 1), (2, 1)], 4e-4
    design = ProductDesign([beta(*prior, cost) for prior in priors])

    def risk(pilot):
        found = np.array(list(itertools.product(*(range(n + 1) for n in pilot))))
        return stats.betabinom.pmf(found, pilot, *np.transpose(priors)).prod(axis=1) @ design.risk_after(pilot, found)

    assert design.risk == pytest.approx(risk(design.pilot), rel=1e-9)
    assert design.risk == pytest.approx(min(map(risk, itertools.product(range(14), repeat=2))), rel=1e-9)


def test_risk_of_fifty_components_agrees_with_simulation():
    components, rng = [beta(30, 1, 1e-8), gamma(90, 90, 1e-7)] * 25, np.random.default_rng(6)
    design = ProductDesign(components)
    found = draw_totals(components, draw_means(components, 20_000, rng), design.pilot, rng)
    assert within_error(design.risk_after(design.pilot, found), design.risk)
    assert design.risk < min(design.single_stage.risk, ProductDesign(components, "paper").risk)


def test_bound_agrees_with_its_definition():
    components = [beta(0.5, 2, 1e-4), gamma(2, 3, 2e-4), normal(-0.3, 1, 2, 3e-4), life(7, 5, 4e-4)]
    theta = draw_means(components, 400_000, np.random.default_rng(7))
    variance = np.column_stack([theta[:, 0] * (1 - theta[:, 0]), theta[:, 1], np.full(len(theta), 4), theta[:, 3] ** 2])
    others = (theta**2).prod(axis=1, keepdims=True) / theta**2
    assert within_error(2 * np.sqrt(variance * others) @ np.sqrt(costs(components)), ProductDesign(components).bound)


def test_pilot_does_not_depend_on_any_random_state():
    pilots = []
    for seed in range(2):
        np.random.seed(seed)
        pilots.append(ProductDesign(systems(1e-5)["mixed"]).pilot.tolist())
    assert pilots[0] == pilots[1]
