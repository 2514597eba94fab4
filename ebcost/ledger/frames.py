"""Data frames to and from the ledger's tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sqlalchemy import ColumnElement, Connection, Select, Table

from ebcost.ledger.bulk import write_columns

_DATES = ("date", "last_date", "last_seen")
_DTYPES: dict[type, Any] = {float: np.float64, int: np.int64, bool: np.bool_, str: "str"}


def read_frame(connection: Connection, query: Select[Any]) -> pd.DataFrame:
    return as_frame(connection.execute(query).all(), list(query.selected_columns))


def as_frame(rows: Sequence[Sequence[Any]], columns: Sequence[ColumnElement[Any]]) -> pd.DataFrame:
    """Typed by the columns and not by the values, so that no rows, or only NULLs, make no difference."""
    values = zip(*rows, strict=True) if rows else [()] * len(columns)
    return pd.DataFrame({column.name: _array(column, cells) for column, cells in zip(columns, values, strict=True)})


def write_frame(connection: Connection, table: Table, frame: pd.DataFrame, *, replace: bool = False) -> None:
    """Write those of the frame's columns that the table has."""
    columns = {column.name: _cells(frame[column.name]) for column in table.c if column.name in frame}
    write_columns(connection, table, columns, replace=replace)


def _array(column: ColumnElement[Any], cells: Sequence[Any]) -> Any:
    if column.name in _DATES:
        return np.array(cells, dtype="datetime64[us]")
    kind = column.type.python_type
    if kind is str:
        return pd.array(cells, dtype="str")
    return np.array(cells, dtype=object if kind is int and None in cells else _DTYPES[kind])


def _cells(series: "pd.Series[Any]") -> list[Any]:
    values = series.to_numpy()
    if values.dtype.kind == "M":
        values = np.strings.replace(np.datetime_as_string(values, unit="us"), ".000000", "") if len(values) else values
    cells = values.astype(object)
    cells[series.isna().to_numpy()] = None
    return list(cells)
