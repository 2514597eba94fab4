"""A product sweep's table as a chart: each rule's risk against the paper's bound."""

from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_LINES = 10  # as many as there are colours


def risk_against_bound(table: pd.DataFrame) -> "Figure":
    """Along the cost, or else the first number that was varied, with a line for each combination of the rest."""
    from matplotlib.figure import Figure

    varied = table.iloc[:, : list(table).index("risk")]
    numbers = list(varied.select_dtypes("number"))
    along = "cost" if "cost" in numbers else next(iter(numbers), "rule")
    others = [name for name in varied if name != along]
    names = pd.Series([", ".join(f"{key} = {row[key]}" for key in others) for row in table.to_dict("records")])
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    risk, ratio = figure.subplots(1, 2)
    for colour, name in enumerate(names.unique()[:MOST_LINES]):
        cells = table[(names == name).to_numpy()].sort_values(along)
        risk.plot(cells[along], cells["bound"], color="black", lw=0.8, ls="--")
        risk.plot(cells[along], cells["risk"], marker=".", color=f"C{colour}", label=name[:80])
        margin = 1.96 * cells["risk_se"] / cells["bound"]
        ratio.errorbar(cells[along], cells["risk_over_bound"], margin, marker=".", color=f"C{colour}")
    ratio.axhline(1, color="black", lw=0.8, ls="--")
    risk.set(xlabel=along, ylabel="risk", yscale="log")
    ratio.set(xlabel=along, ylabel="risk / bound")
    risk.yaxis.set_major_formatter("{x:g}")
    risk.yaxis.set_minor_formatter("")
    for axes in (risk, ratio) if numbers else ():
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    if others:
        figure.legend(loc="outside lower center", ncols=3)
    return figure
