"""CSV and TSV files."""

import csv
import io
from collections import deque
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ebcost.errors import DataError
from ebcost.intake import limits
from ebcost.intake.cells import Cells
from ebcost.intake.columns import Columns
from ebcost.intake.headers import find_header
from ebcost.intake.table import Choose, Table

_SEPARATORS = ",;\t|"
_BLOCK = 1 << 22


def read_delimited(path: Path, columns: Columns, choose: Choose, file: str) -> Table:
    try:
        lines, head = _survey(path, columns, file)
    except UnicodeError:
        raise DataError(
            f"{file} is not {columns.encoding} text. Save it as CSV UTF-8, or name its encoding under [columns]: "
            'encoding = "cp1252" for a Western Windows file, "utf-16" for "Unicode text".'
        ) from None
    separator, headers, position, skip = _header(head, columns)
    chosen = choose(headers)
    limits.CELLS.check(lines * len(chosen), file)
    table, ragged = _body(path, columns.encoding, separator, skip, len(headers), sorted({0, *chosen}))
    height = table.num_rows + len(ragged)
    if skip + height < lines:
        _check_quotes(path, columns.encoding, separator, file)
    mended = dict(zip(ragged, csv.reader(ragged.values(), delimiter=separator), strict=True))
    cells = {int(name): Cells(_with_rows(table[name], int(name), mended)) for name in table.column_names}
    overlong = np.array([row for row, found in mended.items() if "".join(found[len(headers) :]).strip()], np.int64)
    return Table(headers, cells, height, position + 2, True, separator == ";", overlong)


def _survey(path: Path, columns: Columns, file: str) -> tuple[int, list[str]]:
    """The number of lines, and the first of them, in one pass of bounded memory."""
    lines, head, block = 0, "", ""
    with path.open(encoding=columns.encoding) as text:
        for block in iter(lambda: text.read(_BLOCK), ""):
            head = head or block.removeprefix("\ufeff")
            lines += block.count("\n")
            limits.ROWS.check(lines - 1, file)
    wanted = 2 * (columns.header_row or limits.TITLE_ROWS)  # a cell may hold a line break
    return lines + (not block.endswith("\n")), list(islice(io.StringIO(head), wanted))


def _header(head: list[str], columns: Columns) -> tuple[str, list[str], int, int]:
    """The separator that gives the best header; that header, its position, and the lines up to its end."""
    options = []
    for separator in columns.separator or _SEPARATORS:
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows = [([cell.strip() for cell in cells], reader.line_num) for cells in reader] or [([], 0)]
        likeness, position = find_header([cells for cells, _ in rows], columns)
        options.append((likeness, separator, position, *rows[position]))
    _, separator, position, headers, skip = max(options, key=lambda option: option[0])
    return separator, headers or [""], position, skip


def _body(
    path: Path, encoding: str, separator: str, skip: int, width: int, chosen: list[int]
) -> tuple[pa.Table, dict[int, str]]:
    """The rows as wide as the header, and the text of the others by position."""
    ragged = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        ragged[row.number - skip - 1] = row.text
        return "skip"

    names = [str(position) for position in chosen]
    table = pyarrow.csv.read_csv(
        path,
        pyarrow.csv.ReadOptions(
            column_names=[*map(str, range(width))], skip_rows=skip, encoding=encoding, use_threads=False
        ),
        pyarrow.csv.ParseOptions(
            delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=names,
            null_values=[""],
            strings_can_be_null=True,
        ),
    )
    return table, ragged


def _with_rows(column: pa.ChunkedArray, position: int, rows: dict[int, list[str]]) -> pa.Array:
    """The column with the rows that were set aside back in their places."""
    if not rows:
        return column.combine_chunks()
    extra = pa.array(
        [cells[position] or None if position < len(cells) else None for cells in rows.values()], pa.string()
    )
    order = np.insert(
        np.arange(len(column)), np.array([*rows]) - np.arange(len(rows)), len(column) + np.arange(len(rows))
    )
    return pa.concat_arrays([*column.chunks, extra]).take(order)


def _check_quotes(path: Path, encoding: str, separator: str, file: str) -> None:
    """Refuse a quote that is never closed, which would swallow the rows after it without a trace."""
    with path.open(encoding=encoding, newline="") as text:
        reader = csv.reader(text, delimiter=separator, strict=True)
        ends: deque[int] = deque([0], maxlen=1)
        try:
            ends.extend(reader.line_num for _ in reader)
        except csv.Error:
            raise DataError(
                f'{file}, line {ends[0] + 1}: a cell opens with " but does not end with one. Close or remove the quote.'
            ) from None
