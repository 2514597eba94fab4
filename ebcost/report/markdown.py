"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence

_MARKUP = re.compile(r"[\\`*_{}\[\]<>()#!|~&$]")
_LINK = re.compile(r"(?i)(?<=www)(?=\.)|(?<=:)(?=//)|(?=@\S+\.)")
_LONG_WORD = re.compile(r"\S{40}(?=\S)")


def escape(text: object) -> str:
    """One line that renders as typed. Backslashes do not keep Prefect's UI from making links; an unseen joiner does."""
    return _MARKUP.sub(r"\\\g<0>", _LINK.sub("\N{WORD JOINER}", " ".join(str(text).split())))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [map(escape, headings), ["---"] * len(headings), *(map(_cell, row) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _cell(text: object) -> str:
    """One long word would push the other columns off the page, unless it is given places to break."""
    return escape(_LONG_WORD.sub("\\g<0>\N{ZERO WIDTH SPACE}", str(text)))
