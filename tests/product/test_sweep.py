import numpy as np
import pytest

from ebcost import ProductDesign, SettingsError, sweep
from ebcost.report.figures import data_uri
from ebcost.report.sweep_charts import charts
from ebcost.resources import data_folder
from tests.product.systems import systems


def test_shipped_grid_shows_both_rules_approaching_the_bound():
    table = sweep(data_folder() / "grids" / "product.toml")
    ratio = table.pivot(index="cost", columns="rule", values="risk_over_bound")
    assert ratio.loc[1e-8].tolist() == pytest.approx([1.005, 1.008, 1.2], abs=0.012)
    risk, error = (table.pivot(index="cost", columns="rule", values=name) for name in ("risk", "risk_se"))
    assert (risk["exact"] <= risk[["paper", "single"]].min(axis=1) + 4 * error.sum(axis=1) + 1e-12).all()
    (figure,) = charts(table).values()
    assert [text.get_text() for text in figure.legends[0].texts] == ["rule = exact", "rule = paper", "rule = single"]
    assert data_uri(figure).startswith("data:image/")


def test_simulated_risk_of_a_mixed_system_is_the_designs_own():
    table = sweep({"replicates": 20_000, "product": {"components": systems(1)["mixed"]}, "vary": {"cost": [1e-4]}})
    exact, paper = (ProductDesign(systems(1e-4)["mixed"], rule) for rule in ("exact", "paper"))
    assert table["rule"].tolist() == ["exact", "paper", "single"]
    assert (abs(table["risk"] - [exact.risk, paper.risk, exact.single_stage.risk]) < 4 * table["risk_se"] + 1e-12).all()


def test_the_grids_cost_multiplies_a_numpy_cost_too():
    grids = [{"product": {"components": systems(own)["binomial"], "cost": 1e-4}} for own in (2.0, np.float64(2))]
    assert sweep(grids[0]).equals(sweep(grids[1]))


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"stages": 3}, "no use for stages"),
        ({"vary": {"costs": [1]}}, "Did you mean cost"),
        ({"vary": {"rule": ["best"]}}, "rule is 'best'"),
        ({"product": {"components": [{"family": "binomial", "prior": {"alpha": 1, "beta": 1}}]}}, "cost is missing"),
        ({"product": 3}, "Give a table"),
        ({"vary": {"cost": [1e-90]}}, "Lower loss_scale"),
    ],
)
def test_a_bad_grid_is_refused(grid, message):
    with pytest.raises(SettingsError, match=message):
        sweep({"product": {"components": systems(1)["binomial"]}} | grid)
