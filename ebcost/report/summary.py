"""The report as one markdown artifact, short enough to read however many streams there are."""

from collections.abc import Sequence

from ebcost.report import markdown
from ebcost.report.content import Report, StreamView, Table
from ebcost.report.markdown import escape

SHOWN_PROBLEMS = 5
SHOWN_PLANS = 15


def render_summary(report: Report, headline: str, waiting_files: Sequence[str] = ()) -> str:
    parts = [f"# {escape(report.site)}", f"**{escape(headline)}** {escape(report.edition)}.", "## Needs attention"]
    attention, views = report.attention, list(report.views)
    for table in attention:
        parts += [f"### {table.title}: {len(table):,}", *_table(table, SHOWN_PROBLEMS)]
        if table is attention[0] and views and views[0].stream in list(table.source.get("stream", [])):
            parts += _view(views.pop(0))  # the worst news, pictured on the first screen
    if waiting_files:
        parts += [
            f"### Files left in the inbox: {len(waiting_files):,}",
            f"Still being written, or not a batch: {escape(', '.join(waiting_files[:SHOWN_PROBLEMS]))}",
        ]
    elif not attention:
        parts.append("Nothing.")
    parts += ["## Tomorrow's plans", *_table(report.plans_by_concern, SHOWN_PLANS)]
    for view in views:
        parts += _view(view)
    for table in report.systems[:SHOWN_PROBLEMS]:
        parts += [f"### {escape(table.title)}", *_table(table, SHOWN_PLANS)]
    parts += ["## Money", *_table(report.money, SHOWN_PLANS)]
    return "\n\n".join(parts) + "\n"


def _table(table: Table, limit: int) -> list[str]:
    if not len(table):
        return ["None yet."]
    more = [f"And {len(table) - limit:,} more: see outbox/report.html."] if len(table) > limit else []
    table = table.without_blank_columns(limit)  # the UI is narrow
    return [escape(table.advice), markdown.table(list(table.columns), table.rows(limit)), *more]


def _view(view: StreamView) -> list[str]:
    return [
        f"#### {escape(view.stream)}: {escape(view.instruction)}",
        escape(f"{view.why} {view.costs}"),
        f"![Charts of {escape(view.stream)}]({view.chart})",
    ]
