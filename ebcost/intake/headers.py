"""Finding the header row, and the column that holds each role."""

import re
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
    return re.sub(r"[\s_\-\ufeff\u200b]+", "", header).casefold()


def find_header(rows: Sequence[Sequence[str]], columns: Columns) -> tuple[Likeness, int]:
    """The first of the rows that looks most like a header, and its position."""
    positions = [columns.header_row - 1] if columns.header_row else range(limits.TITLE_ROWS)
    found = [(_likeness(rows[position], columns), position) for position in positions if position < len(rows)]
    return max(found, key=lambda entry: entry[0], default=(Likeness(0, 0), 0))


def match_roles(headers: Sequence[str], columns: Columns, file: str) -> Roles:
    """Each role's columns. Raises DataError rather than choose between two, or do without one that names lots."""
    limits.COLUMNS.check(len(headers), file)
    candidates = _candidates(headers, columns)
    for role in (*KEY_ROLES, "lot_size"):
        absent = [name for name in _asked(columns, role) or () if not _named(name, headers, [*map(plain, headers)])]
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
    roles = _candidates(cells, columns)
    words = sum(any(map(str.isalpha, cell)) for cell in cells)
    return Likeness(0 if roles.keys().isdisjoint(RESULT_ROLES) else len(roles), words)


def _asked(columns: Columns, role: str) -> tuple[str, ...] | None:
    names = getattr(columns, role)
    return names and tuple(name for name in names if name not in (ROW, FILE_ROW))


def _candidates(headers: Sequence[str], columns: Columns) -> dict[str, list[list[int]]]:
    """For each name of each role, the positions that answer to it: the user's names first, else the role's own."""
    plains = [plain(header) for header in headers]
    asked = {role: _asked(columns, role) for role in ROLES}
    found = {role: [_named(name, headers, plains) for name in names] for role, names in asked.items() if names}
    found = {role: positions for role, positions in found.items() if all(positions)}
    # A lot may be named after the column that dates it; otherwise a column has one role.
    taken = {role: {first for first, *_ in positions} for role, positions in found.items()}
    for role, names in asked.items():
        if role in found or names == ():
            continue
        used = {position for other in taken if role != "date" or other not in KEY_ROLES for position in taken[other]}
        own = [header for header in plains if re.fullmatch(r"x\d+", header)] if role == "readings" else [role]
        positions = [_named(name, headers, plains) for name in own]
        if positions and all(positions) and used.isdisjoint(first for first, *_ in positions):
            found[role] = positions
    return found


def _named(name: str, headers: Sequence[str], plains: Sequence[str]) -> list[int]:
    if name in headers:
        return [position for position, header in enumerate(headers) if header == name]
    if re.fullmatch("@[A-Z]{1,3}", name):
        return [position for position in range(len(headers)) if _letter(position) == name[1:]]
    sought = plain(name)
    return [position for position, header in enumerate(plains) if header == sought]


def _letter(position: int) -> str:
    """A column's name in a spreadsheet: A, B, ... AA."""
    before, last = divmod(position, 26)
    return (_letter(before - 1) if before else "") + chr(ord("A") + last)
