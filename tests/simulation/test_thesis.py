"""The shipped grids against the thesis."""

import tomllib

import numpy as np
import pandas as pd
import pytest

import ebcost
from ebcost.resources import data_folder


def shipped(name):
    return tomllib.loads((data_folder() / "grids" / f"{name}.toml").read_text())


def test_all_48_cells_of_table_2_2_are_within_3_and_a_half_standard_errors():
    printed = pd.read_csv(data_folder() / "thesis" / "table_2_2.csv")
    cells = printed.assign(stage=printed["lots_seen"] + 1).merge(ebcost.sweep(data_folder() / "grids/table-2-2.toml"))
    errors = np.hypot(cells["se_x1000"].replace(0, 0.005), 1000 * cells["risk_se"])
    assert len(cells) == 48
    assert (abs(1000 * cells["risk"] - cells["risk_x1000"]) < 3.5 * errors).all()
    np.testing.assert_allclose(1000 * cells["envelope"], cells["envelope_x1000"], atol=5e-4)


def test_figure_2_1_passes_through_table_2_1_and_falls_to_the_cost_of_one_group():
    figure = ebcost.sweep(shipped("figure-2-1"))
    table = pd.read_csv(data_folder() / "thesis" / "table_2_1.csv").query("m == 2 and c == 0.001").merge(figure)
    assert len(table) == 9
    np.testing.assert_allclose(1000 * table["envelope"], table["risk_x1000"], atol=1e-6)
    assert (table["optimal_n"] == 2 * table["groups"]).all()
    assert figure["envelope"].iloc[[0, -1]].between(0.001, 0.0013).all()


@pytest.mark.parametrize("name", ["table-2-2", "binomial-test", "normal-estimate", "normal-test"])
@pytest.mark.parametrize(("stages", "share"), [(2000, 5e-3), pytest.param(20_000, 5e-4, marks=pytest.mark.slow)])
def test_regret_tends_to_zero_for_each_of_the_four_procedures(name, stages, share):
    """The thesis proves no rate, and a test's regret lingers while two plans nearly tie; hence the longer run."""
    grid = shipped(name)
    grid |= {"stages": stages, "replicates": 40, "truths": grid["truths"][1:2], "vary": {"estimator": ["moments"]}}
    table = ebcost.sweep(grid)
    early, middle, late = (table["regret"][first : 2 * first].mean() for first in (10, stages // 20, stages // 2))
    assert table["regret"].min() > -1e-12
    assert early > middle > late
    assert late < share * table["envelope"][0] < early
