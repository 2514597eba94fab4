"""Adding rows up to lots, and putting lots in the order of their stages."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ebcost.core.arrays import Bools, Floats, Ints, Sample
from ebcost.intake.cells import groups
from ebcost.intake.dates import Times
from ebcost.spec import Spec

Statistics = dict[str, Floats]
"""Some of the fields of a Sample; those left out are unknown."""

_DIGITS = 24  # numbers in lot names are padded to this width, so that they sort as text


def sample_of(lots: pd.DataFrame) -> Sample:
    return Sample(*(lots[name].to_numpy(float) for name in Sample._fields))


def add_up(parts: Statistics, group: Ints, measured: Bools) -> Statistics:
    """The statistics of each group of parts. In `measured` groups, squares are about the group's own mean."""

    def total(values: Floats) -> Floats:
        return np.bincount(group, values, len(measured)).astype(float, copy=False)

    sums = {name: total(values) for name, values in parts.items()}
    if measured.any() and "squares" in parts:
        # Sums run over deviations from one of the group's own means, or readings like 1e12 + 0.4 would be lost.
        sizes = parts["inspected"]
        taken = slice(None) if sizes.all() else sizes > 0
        group, sizes, totals = group[taken], sizes[taken], parts["total"][taken]
        centre = np.zeros(len(measured))
        centre[group] = totals / sizes
        offsets = totals - sizes * centre[group]
        offset = total(offsets)
        offsets -= sizes * (offset / np.maximum(sums["inspected"], 1))[group]
        sums["total"] = np.where(measured, sums["inspected"] * centre + offset, sums["total"])
        sums["squares"] += np.where(measured, total(offsets**2 / sizes), 0)
    return sums


def earliest(dates: Times, group: Ints, count: int) -> Times:
    """Each group's first date, ignoring NaT."""
    # As unsigned numbers counted from the least int64, which is NaT, less one: NaT wraps round to the greatest.
    ticks = dates.astype("datetime64[us]", copy=False).view(np.uint64) + np.uint64(2**63 - 1)
    least = np.full(count, np.iinfo(np.uint64).max)
    np.minimum.at(least, group, ticks)
    return (least - np.uint64(2**63 - 1)).view("datetime64[us]")


def last_given(values: Floats, group: Ints, count: int) -> Floats:
    """Each group's last value that is not NaN."""
    rows = np.flatnonzero(~np.isnan(values))
    last = np.full(count, -1)
    np.maximum.at(last, group[rows], rows)
    return np.append(values, np.nan)[last]


def pool(lots: pd.DataFrame, spec_of: Callable[[str], Spec]) -> pd.DataFrame:
    """One row for each (stream, lot), in order of appearance.

    The instalments' statistics add up; the date is the earliest, the lot size the last given, and any other column
    keeps its first value.
    """
    stream, streams = pd.factorize(lots["stream"])
    group, first = groups(stream, pd.factorize(lots["lot"])[0])
    if len(first) == len(lots):
        return lots.reset_index(drop=True)
    split = np.unique(stream[first[np.bincount(group) > 1]])
    measured = np.zeros(len(streams), bool)
    measured[split] = [spec_of(name).family == "normal" for name in streams[split].tolist()]
    return (
        lots.take(first)
        .reset_index(drop=True)
        .assign(
            date=earliest(lots["date"].to_numpy("datetime64[us]"), group, len(first)),
            lot_size=last_given(lots["lot_size"].to_numpy(float), group, len(first)),
            **add_up(sample_of(lots)._asdict(), group, measured[stream[first]]),
        )
    )


def stage_order(lots: pd.DataFrame) -> Ints:
    """The positions that put pooled lots, given in order of arrival, in order of stream and then of stage.

    Dated lots run by date and time, then by name, L9 before L10. An undated lot follows all that arrived before it.
    """
    stream = pd.factorize(lots["stream"])[0]
    arrival = np.argsort(stream, kind="stable")
    dates = lots["date"].to_numpy("datetime64[us]")
    dated = np.flatnonzero(~np.isnat(dates))
    if not len(dated):
        return arrival
    names = _natural_ranks(pa.chunked_array(pa.array(lots["lot"], pa.large_string())).combine_chunks().take(dated))
    rank = np.zeros(len(lots), np.int64)
    rank[dated[np.lexsort((names, dates[dated].view(np.int64)))]] = np.arange(1, len(dated) + 1)
    place = (stream * (len(lots) + 1) + rank)[arrival]
    undated = rank[arrival] == 0
    place = np.where(undated, np.maximum.accumulate(place), place)
    return arrival[np.argsort(place, kind="stable")]


def _natural_ranks(names: pa.Array) -> Ints:
    """Ranks that ignore case and compare runs of digits as numbers; names that tie are ranked as plain text."""
    coded = pc.dictionary_encode(names)
    padded = pc.replace_substring_regex(pc.utf8_lower(coded.dictionary), r"\d+", "0" * _DIGITS + r"\0")
    natural = pc.replace_substring_regex(padded, rf"0*(\d{{{_DIGITS},}})", r"\1")
    order = pc.sort_indices(
        pa.table({"natural": natural, "plain": coded.dictionary}), [("natural", "ascending"), ("plain", "ascending")]
    )
    ranks = np.empty(len(order), np.int64)
    ranks[order.to_numpy()] = np.arange(len(order))
    return ranks[coded.indices.to_numpy()]
