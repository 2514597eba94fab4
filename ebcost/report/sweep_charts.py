"""A sweep's table as charts: a panel per truth, and a line per combination of the varied settings."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ebcost.report.figures import BLUE, INK, chart_style
from ebcost.report.product_chart import risk_against_bound

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 12
MOST_LINES = 10  # as many as there are colours
MOST_POINTS = 200
PANELS_ACROSS = 3


def last_stages(table: pd.DataFrame) -> pd.DataFrame:
    """One row per cell."""
    return table[table["stage"] == table["stage"].max()] if "stage" in table else table


def charts(table: pd.DataFrame) -> dict[str, "Figure"]:
    """The figures that suit the table, by title."""
    with chart_style():
        if "bound" in table:
            return {"Risk of each rule, with 95% bars; the paper's bound is dashed": risk_against_bound(table)}
        if table["stage"].max() == 1:
            return {"The envelope: the least risk possible under each truth": _envelopes(table)}
        return {
            "Risk by stage, with 95% bands; the envelope is dashed": _by_stage(table, _risk, "envelope", "risk"),
            "Mean sample size by stage; the best for the truth is dashed": _by_stage(
                table, _size, "optimal_n", "items"
            ),
        }


def _by_stage(table: pd.DataFrame, draw: Callable[["Axes", pd.DataFrame, str], None], best: str, unit: str) -> "Figure":
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    table = _thinned(table)
    names = _line_names(table)
    truths, lines = list(table["truth"].unique()[:MOST_PANELS]), list(names.unique()[:MOST_LINES])
    across, down = min(len(truths), PANELS_ACROSS), -(-len(truths) // PANELS_ACROSS)
    figure = Figure(figsize=(9, 2.4 * down + 0.6 + 0.1 * len(lines)), layout="constrained")
    for position, truth in enumerate(truths, 1):
        axes = figure.add_subplot(down, across, position, xlabel="stage", ylabel=unit)
        axes.locator_params(axis="x", integer=True)
        axes.set_title(truth if len(truth) <= 100 // across else f"{truth[: 100 // across]}…", fontsize=8)
        cells = [table[(table["truth"] == truth) & (names == line)] for line in lines]
        for colour, cell in enumerate(cells):
            draw(axes, cell, f"C{colour}")
        _dashed(axes, cells, best)
    if len(lines) > 1:
        handles = [Line2D([], [], color=f"C{colour}") for colour in range(len(lines))]
        figure.legend(handles, lines, loc="outside lower center", ncols=2)
    if len(truths) < table["truth"].nunique() or len(lines) < names.nunique():
        figure.suptitle(
            f"The first {len(truths)} of {table['truth'].nunique()} truths, "
            f"and {len(lines)} of {names.nunique()} combinations of settings"
        )
    return figure


def _thinned(table: pd.DataFrame) -> pd.DataFrame:
    """Evenly spaced stages, and both sides of each change of truth, where the risk peaks."""
    stage = table["stage"]
    changes = stage[(table["envelope"].diff() != 0) & (stage > 1)].unique()[:MOST_POINTS]
    return table[stage.isin([*np.linspace(1, stage.max(), MOST_POINTS).round(), *changes, *(changes - 1)])]


def _dashed(axes: "Axes", cells: list[pd.DataFrame], column: str) -> None:
    """Each cell's best in its own colour; one that cells share is drawn once, in nobody's."""
    sharing: dict[tuple[float, ...], list[int]] = {}
    for number, cell in enumerate(cells):
        sharing.setdefault(tuple(cell[column]), []).append(number)
    for values, (first, *others) in sharing.items():
        axes.plot(cells[first]["stage"], values, color=INK if others else f"C{first}", lw=0.8, ls="--")


def _risk(axes: "Axes", cell: pd.DataFrame, colour: str) -> None:
    margin = 1.96 * cell["risk_se"]
    axes.fill_between(cell["stage"], cell["risk"] - margin, cell["risk"] + margin, color=colour, alpha=0.2, lw=0)
    axes.plot(cell["stage"], cell["risk"], color=colour, lw=1.2)


def _size(axes: "Axes", cell: pd.DataFrame, colour: str) -> None:
    axes.plot(cell["stage"], cell["mean_n"], color=colour, lw=1.2)


def _envelopes(table: pd.DataFrame) -> "Figure":
    """Against the first parameter that differs between the truths, as the thesis's Figure 2.1 is."""
    from matplotlib.figure import Figure

    parameters = table.loc[:, "truth":"stage"].select_dtypes("number").dropna(axis="columns")
    along = next((name for name in parameters if parameters[name].nunique() > 1), "truth")
    figure = Figure(figsize=(7, 3.5), layout="constrained")
    axes = figure.add_subplot(xlabel=along, ylabel="risk")
    if along != "truth" and 0 < 100 * table[along].min() < table[along].max():
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter("{x:g}")
    names = _line_names(table)
    for colour, line in enumerate(names.unique()[:MOST_LINES]):
        cells = table[names == line].sort_values(str(along))
        axes.plot(cells[along], cells["envelope"], marker=".", color=f"C{colour}" if line else BLUE, label=line)
    if names.nunique() > 1:
        axes.legend()
    return figure


def _line_names(table: pd.DataFrame) -> "pd.Series[str]":
    """Each row's varied settings, which are the columns before `truth`."""
    names = pd.Series("", index=table.index)
    for key in table.columns[: list(table).index("truth")]:
        names += f", {key} = " + table[key].map(str)
    return names.str.removeprefix(", ")
