"""What every chart shares: one look, and one way into a page or an artifact."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from ebcost.report.markdown import escape

if TYPE_CHECKING:
    from matplotlib.figure import Figure

INK, GREY, BLUE, RED, AMBER = "#1f2933", "#7b8794", "#1f6fb2", "#c62828", "#b26a00"


@contextmanager
def chart_style() -> Iterator[None]:
    """Draw and save inside this. Labels are never read as formulas, so a `$` in a name is just a `$`."""
    import matplotlib

    with matplotlib.rc_context(
        {
            "font.size": 9,
            "font.sans-serif": ["DejaVu Sans", "Helvetica", "Arial"],
            "text.color": INK,
            "text.parse_math": False,
            "text.usetex": False,
            "axes.edgecolor": GREY,
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlelocation": "left",
            "axes.titlesize": 10,
            "axes.titleweight": "bold",
            "axes.titley": 1.0,  # a fixed height spares a layout pass
            "legend.frameon": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "ebcost",  # the same data gives the same bytes
        }
    ):
        yield


def data_uri(figure: "Figure") -> str:
    """The figure as a self-contained image. Prefect's UI strips inline SVG, but shows this."""
    svg = io.BytesIO()
    with chart_style(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the text is set by the browser, in its own fonts
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None, "Type": None, "Format": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()


def markdown_image(figure: "Figure", description: str) -> str:
    return f"![{escape(description)}]({data_uri(figure)})"
