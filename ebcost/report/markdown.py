"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#!|~&$]")


def escape(text: object) -> str:
    """One line that renders as typed."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(str(text).split()))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [map(escape, headings), ["---"] * len(headings), *(map(escape, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
