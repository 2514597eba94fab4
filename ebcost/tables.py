"""`replay` and `fit`: a table of past lots in, a table of results out, with no site or ledger."""

import warnings
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ebcost.core.arrays import Ints
from ebcost.engine import Fleet
from ebcost.engine.rough_start import rough_starts
from ebcost.errors import DataError
from ebcost.intake import Columns, pool, read_batch, sample_of, stage_order
from ebcost.intake.holds import hold_message
from ebcost.spec import Spec

Table = pd.DataFrame | str | PathLike[str]
_HOLDS_SHOWN = 5


def replay(table: Table, spec: Spec, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """The decision on each lot, made as the daily run would have, from its stream's earlier lots alone.

    Parameters
    ----------
    table
        A DataFrame or a file, in any layout that a site reads. A lot with a bad row is left out, with a warning that
        names the row.
    columns
        The table's own headers, as under `[columns]` in ebcost.toml.
    """
    spec.starting_prior()
    lots, stream, names = _read(table, spec, columns)
    found = Fleet([spec] * len(names)).advance(stream, sample_of(lots), lots["lot_size"].to_numpy(float))
    keys = {"stream": lots["stream"], "stage": found.pop("stage"), "lot": lots["lot"], "date": lots["date"]}
    return pd.DataFrame({**keys, **found, "revision": 0})


def fit(table: Table, spec: Spec, columns: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """Each stream's prior after all its lots, by the spec's estimator. Arguments are as for `replay`.

    Where the estimator falls back on a `start` and the spec has none, a rough one is taken from the stream's own lots.
    """
    lots, stream, names = _read(table, spec, columns)
    sample, specs = sample_of(lots), [spec] * len(names)
    if spec.parsed_start is None and spec.estimator != "fixed":
        specs = [spec.replace(start=start, protect=None) for start in rough_starts(spec.family, stream, sample)]
    fleet = Fleet(specs)
    fleet.learn(stream, sample)
    return pd.DataFrame({"stream": names, "lots": np.bincount(stream), **fleet.priors()})


def _read(table: Table, spec: Spec, columns: Mapping[str, Any] | None) -> tuple[pd.DataFrame, Ints, "pd.Index[str]"]:
    """The lots in stage order, each one's stream as a number, and the streams' names."""
    if not isinstance(table, pd.DataFrame | str | PathLike):
        raise DataError(f"table is a {type(table).__name__}. Pass a pandas DataFrame or the path of a file.")
    source = table if isinstance(table, pd.DataFrame) else Path(table)
    batch = read_batch(source, Columns.parse(columns or {}), lambda _: spec)
    if len(batch.held):
        message = "\n".join(map(hold_message, batch.held.head(_HOLDS_SHOWN).to_dict("records")))
        if batch.lots.empty:
            raise DataError(f"No lot can be used.\n{message}")
        warnings.warn(f"{len(batch.held)} lot(s) held and left out.\n{message}", stacklevel=3)
    lots = pool(batch.lots, lambda _: spec)
    lots = lots.take(stage_order(lots)).reset_index(drop=True)
    stream, names = pd.factorize(lots["stream"])
    return lots, stream, names
