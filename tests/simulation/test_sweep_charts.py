import ebcost
from ebcost.report.figures import INK
from ebcost.report.sweep_charts import charts

SPEC = {"family": "binomial", "cost": 0.001, "estimator": "moments"}
BETA = {"alpha": 2, "beta": 2}


def risk_lines(**grid):
    table = ebcost.sweep({"stages": 3, "replicates": 2, "truths": [BETA], "spec": SPEC} | grid)
    return next(iter(charts(table).values())).axes[0].lines


def test_an_envelope_takes_a_cells_colour_only_when_it_is_that_cells_alone():
    for vary, colours in [({"cost": [0.001, 0.002]}, ["C0", "C1"]), ({"estimator": ["moments", "fixed"]}, [INK])]:
        assert [line.get_color() for line in risk_lines(vary=vary) if line.get_linestyle() == "--"] == colours


def test_a_long_history_is_thinned_but_keeps_the_stage_of_a_change():
    truth = BETA | {"change": {"stage": 304, "alpha": 1, "beta": 30}}
    stages = set(risk_lines(stages=600, truths=[truth])[0].get_xdata())
    assert {1, 303, 304, 600} <= stages
    assert len(stages) < 210
