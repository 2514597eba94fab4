"""One stream in words and charts."""

from typing import TYPE_CHECKING

import pandas as pd

from ebcost.core.wording import amount
from ebcost.report.charts import stream_chart
from ebcost.report.content import Row, StreamView
from ebcost.report.figures import data_uri

if TYPE_CHECKING:
    from ebcost.engine import Explanation


def stream_view(plan: Row, lots: pd.DataFrame, explanation: "Explanation") -> StreamView:
    """`plan` is the stream's row of the current plans, and `lots` are its recent decisions."""
    lowest, highest = explanation.near_best
    costs = (
        f"Expected cost {amount(plan['risk'])}: {amount(explanation.inspection_cost)} for inspection and "
        f"{amount(explanation.expected_loss)} in losses."
    )
    if lowest < highest:
        costs += f" Sample sizes from {lowest:,} to {highest:,} (shaded) cost at most 5% more."
    chart = stream_chart(plan["family"], lots.sort_values("stage"), plan, explanation)
    return StreamView(plan["stream"], explanation.instruction, explanation.why, costs, data_uri(chart))
