"""One stream in four panels, for the page and the artifact alike. Names stay outside the picture, as text."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from ebcost.errors import SettingsError
from ebcost.report.content import Row
from ebcost.report.figures import AMBER, BLUE, GREY, INK, RED, chart_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ebcost.engine import Explanation

_MEASURES = {
    "binomial": "Share defective",
    "poisson": "Faults per unit",
    "normal": "Mean reading",
    "exponential": "Mean lifetime",
}
# Left, bottom, width, height. Placed by hand: a layout engine would double the time that every ingest spends here.
_LOTS, _SIZES = (0.075, 0.59, 0.555, 0.34), (0.075, 0.10, 0.555, 0.30)
_COST, _ACCEPTANCE = (0.72, 0.59, 0.26, 0.34), (0.72, 0.10, 0.26, 0.30)


def stream_chart(family: str, lots: pd.DataFrame, plan: Row, explanation: "Explanation") -> "Figure":
    """`lots` are the stream's recent decisions in stage order, and `plan` is its row of the current plans."""
    from matplotlib.figure import Figure

    with chart_style():
        figure = Figure(figsize=(9.6, 4.6))
        _draw_lots(_panel(figure, _LOTS, f"{_MEASURES[family]} by lot, with 95% intervals", "stage"), lots, plan)
        _draw_sizes(_panel(figure, _SIZES, "Sample size", "stage"), lots, plan)
        _draw_cost(_panel(figure, _COST, "Expected cost of the next lot", "sample size"), explanation, plan)
        if len(explanation.rates):
            _draw_acceptance(_panel(figure, _ACCEPTANCE, "Chance of acceptance", explanation.rate_name), explanation)
        for axes in figure.axes[:2]:
            axes.set_xlim(min([*lots["stage"], plan["stage"]]) - 1, plan["stage"] + 1)
        for axes in figure.axes[:3]:
            axes.locator_params("x", integer=True)
        if family == "binomial":
            for axis in (figure.axes[0].yaxis, *(axes.xaxis for axes in figure.axes[3:])):
                axis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    return figure


def save_plan_chart(explanation: "Explanation", path: Path) -> None:
    """One plan's cost curve and, if it decides, its operating characteristic."""
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SettingsError(f"A chart cannot be saved as {path.name}. End the name with .png, .svg or .pdf.")
    with chart_style():
        figure, decides = Figure(figsize=(9.6, 3.6), dpi=150), len(explanation.rates) > 0
        place = (0.07, 0.14, 0.4 if decides else 0.9, 0.76)
        _draw_cost(
            _panel(figure, place, "Expected cost of a lot", "sample size"), explanation, explanation.plan.to_dict()
        )
        _key(figure.axes[0], ("◆ best", INK), ("▮ within 5%", BLUE))
        if decides:
            axes = _panel(figure, (0.57, *place[1:]), "Chance of acceptance", explanation.rate_name)
            _draw_acceptance(axes, explanation)
        figure.savefig(path)


def _panel(figure: "Figure", place: tuple[float, float, float, float], title: str, label: str) -> "Axes":
    axes = figure.add_axes(place)
    axes.set_title(title)
    axes.set_xlabel(label)
    axes.xaxis.set_label_coords(0.5, -0.06 / place[3])
    axes.yaxis.set_label_coords(0, 0)  # like the line above, spares measuring every tick label
    axes.locator_params(nbins=4)
    axes.ticklabel_format(useOffset=False, scilimits=(-5, 6))
    return axes


def _with_next(lots: pd.DataFrame, column: str, upcoming: float) -> np.ndarray:
    return np.append(lots[column].to_numpy(float), upcoming)


def _key(axes: "Axes", *entries: tuple[str, str]) -> None:
    """Coloured words in the title's line, right to left: a legend that never covers data."""
    for place, (words, colour) in enumerate(entries):
        axes.text(1 - 0.17 * place, 1.05, words, color=colour, ha="right", transform=axes.transAxes)


def _draw_lots(axes: "Axes", lots: pd.DataFrame, plan: Row) -> None:
    stages = _with_next(lots, "stage", plan["stage"])
    axes.plot(stages, _with_next(lots, "prior_mean", plan["prior_mean"]), color=AMBER, lw=1.6, zorder=3)
    rejected = lots["action"] == "reject"
    for chosen, colour, marker in ((lots[~rejected], BLUE, "o"), (lots[rejected], RED, "x")):
        axes.vlines(chosen["stage"], chosen["lower"], chosen["upper"], color=colour, lw=1, alpha=0.45)
        axes.plot(chosen["stage"], chosen["estimate"], marker, color=colour, ms=3.5)
    _key(axes, *([("× rejected", RED)] if rejected.any() else []), ("— prior mean", AMBER))


def _draw_sizes(axes: "Axes", lots: pd.DataFrame, plan: Row) -> None:
    planned = _with_next(lots, "planned_n", plan["n"])
    axes.plot(_with_next(lots, "stage", plan["stage"]), planned, color=BLUE, drawstyle="steps-mid")
    axes.plot(lots["stage"], lots["inspected"], ".", color=GREY, ms=4)
    axes.plot(plan["stage"], plan["n"], "D", color=INK, ms=5)
    axes.set_ylim(0, 1.1 * max([1, *planned, *lots["inspected"]]))
    _key(axes, ("◆ next lot", INK), ("• inspected", GREY), ("— planned", BLUE))


def _draw_cost(axes: "Axes", explanation: "Explanation", plan: Row) -> None:
    axes.axvspan(*explanation.near_best, color=BLUE, alpha=0.12, lw=0)
    axes.plot(explanation.sizes, explanation.risks, color=BLUE)
    axes.plot(plan["n"], plan["risk"], "D", color=INK, ms=5)


def _draw_acceptance(axes: "Axes", explanation: "Explanation") -> None:
    axes.plot(explanation.rates, explanation.accept_chance, color=BLUE)
    axes.set_ylim(-0.03, 1.03)
    axes.set_yticks([0, 0.5, 1], ["0", "50%", "100%"])
