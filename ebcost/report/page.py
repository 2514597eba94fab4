"""The report as one self-contained page."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ebcost.report.content import Report


def render_page(report: Report) -> str:
    templates = Environment(
        loader=PackageLoader("ebcost.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return templates.get_template("report.html").render(report=report)
