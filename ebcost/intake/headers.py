"""Finding the header row, and the column that holds each role."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from ebcost.errors import DataError
from ebcost.intake import limits
from ebcost.intake.columns import FILE_ROW, KEY_ROLES, RESULT_ROLES, ROLES, ROW, Columns

Roles = dict[str, list[int]]
"""The positions of each role's columns; a role that the file lacks is absent."""


class Likeness(NamedTuple):
    """How much a row looks like the header. Compares in order of its fields."""

    roles: int
    """The roles that it names, or 0 if no result is among them."""
    words: int


def plain(header: str) -> str:
    """A header without its case, spacing and underscores."""
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", unicodedata.normalize("NFKC", header)).casefold()


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> tuple[Likeness, int]:
    """The first of the rows that looks most like a header, and its position."""
    if columns.header_row == 0:
        return _likeness(header_at(rows, -1), columns), -1
    positions = [columns.header_row - 1] if columns.header_row else range(limits.TITLE_ROWS)
    found = [(_likeness(rows[position], columns), position) for position in positions if position < len(rows)]
    return max(found, key=lambda entry: entry[0], default=(Likeness(0, 0), 0))


def header_at(rows: Sequence[Sequence[str]], position: int) -> list[str]:
    """The cells of the header; at -1, above a file that has none, the columns' letters."""
    if position >= 0:
        return [*rows[position]]
    return [f"@{_letter(column)}" for column in range(min(max(map(len, rows)), limits.COLUMNS.most + 1))]


def check_header(headers: Sequence[str], roles: Roles, columns: Columns, file: str) -> None:
    """Columns chosen by letter match any row, so a file with no header would lose a row of results to it."""
    results = [role for role in RESULT_ROLES if role in roles]
    if columns.header_row is not None or not all(_asked(columns, role) for role in results):
        return
    if all(name.startswith("@") for role in results for name in _asked(columns, role) or ()):
        cells = [headers[position] for positions in roles.values() for position in positions]
        if any(cell and not any(map(str.isalpha, cell)) for cell in cells):
            raise DataError(
                f"{file} seems to have no header, only results. {describe(headers)} Under [columns], set "
                "header_row = 0 if it has none, or else header_row to the header's row number."
            )


def match_roles(headers: Sequence[str], columns: Columns, file: str) -> Roles:
    """Each role's columns. Raises DataError rather than choose between two, or do without one that names lots."""
    limits.COLUMNS.check(len(headers), file)
    candidates = _candidates(headers, columns)
    for role in (*KEY_ROLES, "lot_size"):
        absent = [name for name in _asked(columns, role) or () if not _Index(headers).named(name)]
        if absent and role not in candidates:
            raise DataError(
                f"{file} has no column {absent[0]!r}, which [columns] names for {role}. {describe(headers)} "
                f'Correct the name, or give this file its own [columns."{file}"], where {role} = [] means none.'
            )
    for role, found in candidates.items():
        if repeated := next((positions for positions in found if len(positions) > 1), None):
            raise DataError(
                f"{file} has {len(repeated)} columns named {headers[repeated[0]]!r}. Rename one, or choose by letter "
                f'under [columns]: {role} = "@{_letter(repeated[0])}" or "@{_letter(repeated[1])}".'
            )
    return {role: [positions[0] for positions in found] for role, found in candidates.items()}


def describe(headers: Sequence[str]) -> str:
    """A sentence that lists a file's headers, for messages."""
    names = [repr(header[:40]) for header in headers if header]
    return f"Its headers are {', '.join(names[:40]) or 'missing'}{' and more' * (len(names) > 40)}."


def _likeness(cells: Sequence[str], columns: Columns) -> Likeness:
    cells = cells[: limits.COLUMNS.most]
    roles = _candidates(cells, columns)
    words = sum(any(map(str.isalpha, cell)) for cell in cells)
    return Likeness(0 if roles.keys().isdisjoint(RESULT_ROLES) else len(roles), words)


def _asked(columns: Columns, role: str) -> tuple[str, ...] | None:
    names = getattr(columns, role)
    return names and tuple(name for name in names if name not in (ROW, FILE_ROW))


def _candidates(headers: Sequence[str], columns: Columns) -> dict[str, list[list[int]]]:
    """For each name of each role, the positions that answer to it: the user's names first, else the role's own."""
    index = _Index(headers)
    asked = {role: _asked(columns, role) for role in ROLES}
    found = {role: [index.named(name) for name in names] for role, names in asked.items() if names}
    found = {role: positions for role, positions in found.items() if all(positions)}
    taken = {role: {first for first, *_ in positions} for role, positions in found.items()}
    for role, names in asked.items():
        if role in found or names == ():
            continue
        own = [name for name in index.plain if re.fullmatch(r"x\d+", name)] if role == "readings" else [role]
        positions = [index.named(name) for name in own]
        # A lot may be named after the column that dates it; otherwise a column has one role.
        used = {position for other in taken if role != "date" or other not in KEY_ROLES for position in taken[other]}
        if positions and all(positions) and used.isdisjoint(first for first, *_ in positions):
            found[role] = positions
    return found


class _Index:
    """The positions of a row's cells, by their text."""

    def __init__(self, headers: Sequence[str]) -> None:
        self.width = len(headers)
        self.exact: dict[str, list[int]] = {}
        self.plain: dict[str, list[int]] = {}
        for position, header in enumerate(headers):
            if header:
                self.exact.setdefault(header, []).append(position)
                self.plain.setdefault(plain(header), []).append(position)

    def named(self, name: str) -> list[int]:
        if name not in self.exact and re.fullmatch("@[A-Z]{1,3}", name):
            return [position for position in range(self.width) if _letter(position) == name[1:]]
        return self.exact.get(name) or self.plain.get(plain(name), [])


def _letter(position: int) -> str:
    """A column's name in a spreadsheet: A, B, ... AA."""
    before, last = divmod(position, 26)
    return (_letter(before - 1) if before else "") + chr(ord("A") + last)
