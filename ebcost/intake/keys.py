"""Which rows are data, and the stream, lot, sample and date of each."""

from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ebcost.core.arrays import Bools, Ints
from ebcost.errors import DataError
from ebcost.intake import limits
from ebcost.intake.cells import Cells, Labels, groups, joined, labels_of, matching
from ebcost.intake.columns import FILE_ROW, RESULT_ROLES, ROW, stream_key
from ebcost.intake.dates import NO_DATE, Dates, Times, dates_of, dates_of_text, days_of
from ebcost.intake.fields import Fields
from ebcost.intake.headers import describe

_TOTALS = (
    r"(.* )?(sub-?)?totals?:?|totals?:? .*|(sum|summe|gesamt|gesamtergebnis|totale|totaal|合計|合计|average|mean):?"
)
_FILL_IN = "Fill it in, or set fill_down = true under [columns] if a blank means 'as above'; drop the file in again."


class Keys(NamedTuple):
    stream: Labels
    lot: Labels
    sample: Labels
    date: Times
    data: Bools
    """False for the rows that report nothing: blank ones, notes, totals and repeated headers."""
    nameless: Bools
    """Rows of data that lack a stream or a lot."""
    by_day: Bools
    """Rows whose sample is their day, for want of a name."""


def read_keys(fields: Fields, only_stream: str | None) -> Keys:
    dates = _dates(fields)
    days = days_of(dates.values) if "date" in fields else Labels.constant("", fields.table.height)
    stream = _stream(fields, days, only_stream)
    data = _data_rows(fields, stream, dates)
    _check_dates(fields, dates, data)
    lot = _lot(fields, days, data)
    nameless = np.zeros_like(data)
    for role, names in (("stream", stream), ("lot", lot)):
        nameless |= data & names.blank()
        _check_names(fields, role, names, data)
    sample, by_day = days, ~days.blank()
    if "sample" in fields:
        named = _name(fields, "sample", days)
        _check_length(fields, "sample", named, data)
        sample, by_day = _or_else(named, days), by_day & named.blank()
    return Keys(stream, lot, sample, dates.values, data, nameless, by_day)


def _key_column(fields: Fields, position: int) -> Labels:
    """A column's text, carried down into merged cells and, if asked, into blank ones."""
    labels = fields.labels(position)
    if not fields.columns.fill_down and position not in fields.table.merged:
        return labels
    source = np.arange(fields.table.height)
    source[labels.blank() if fields.columns.fill_down else fields.table.merged[position]] = 0
    return Labels(labels.codes[np.maximum.accumulate(source)], labels.names)


def _dates(fields: Fields) -> Dates:
    height, order = fields.table.height, fields.columns.date_order
    positions = fields.roles.get("date", [])
    if not positions:
        return Dates(np.full(height, NO_DATE), np.ones(height, bool), np.zeros(height, bool))
    if len(positions) == 1 and not fields.table.typed_by_hand and not fields.columns.fill_down:
        return dates_of(fields.table.cells[positions[0]], order)
    text = joined([_key_column(fields, position) for position in positions], " ")
    return dates_of_text(text.renamed(pc.utf8_trim_whitespace(text.names)), order)


def _check_dates(fields: Fields, dates: Dates, data: Bools) -> None:
    if "date" in fields:
        remedy = 'Set date_order = "dmy" or date_order = "mdy" under [columns], and drop the file in again.'
        fields.hold(data & dates.ambiguous, fields.at("date"), ", where the day or the month may come first", remedy)
        remedy = "Write it like 2026-01-31, or correct date_order under [columns], and drop the file in again."
        fields.hold(data & np.isnat(dates.values) & ~dates.blank, fields.at("date"), ", which is not a date", remedy)


def _name(fields: Fields, role: str, days: Labels) -> Labels:
    """A role's columns joined; blank if any is. The date column counts as its day, however it was spelled."""
    dated = fields.roles.get("date", [])[:1] if role != "sample" else []
    parts = [days if position in dated else _key_column(fields, position) for position in fields.roles[role]]
    whole = joined(parts, "/")
    if len(parts) == 1:
        return whole
    incomplete = np.logical_or.reduce([part.blank() for part in parts])
    return _replace(whole, incomplete, Labels.constant("", len(incomplete)))


def _replace(labels: Labels, rows: Bools, others: Labels) -> Labels:
    if not rows.any():
        return labels
    names = pa.concat_arrays([labels.names, others.names])
    return Labels(np.where(rows, others.codes + len(labels.names), labels.codes), names).renamed(names)


def _or_else(labels: Labels, others: Labels) -> Labels:
    return _replace(labels, labels.blank(), others)


def _stream(fields: Fields, days: Labels, only_stream: str | None) -> Labels:
    """Each row's stream, under the spelling that the file uses first."""
    if "stream" not in fields:
        name = fields.columns.stream_name or only_stream
        if name is None:
            raise DataError(
                f"{fields.file} has no stream column, and the site has several streams. "
                f"{describe(fields.table.headers)} Set stream or stream_name under [columns]."
            )
        return Labels.constant(name.strip(), fields.table.height)
    stream = _name(fields, "stream", days)
    codes, first = groups(stream.codes)
    limits.STREAMS.check(len(first), fields.file)
    spellings: dict[str, str] = {}
    names = pa.array([spellings.setdefault(stream_key(name), name) for name in stream.text(first).to_pylist()])
    return Labels(codes, names).renamed(names)


def _lot(fields: Fields, days: Labels, data: Bools) -> Labels:
    asked = fields.columns.lot or ()
    parts = [_name(fields, "lot", days)] if "lot" in fields else []
    if FILE_ROW in asked:
        parts.append(Labels.constant(PurePath(fields.file).stem, len(data)))
    if ROW in asked or FILE_ROW in asked:
        parts.append(labels_of(Cells(pa.array(np.cumsum(data)))))
    if not parts and "date" not in fields:
        raise DataError(
            f"{fields.file} has neither a lot nor a date column. {describe(fields.table.headers)} Under [columns], "
            f'name one, or set lot = "{ROW}" for one growing log, or lot = "{FILE_ROW}" for a new file each day.'
        )
    return joined(parts or [days], "/")


def _check_names(fields: Fields, role: str, names: Labels, data: Bools) -> None:
    blank = data & names.blank()
    if blank.any():
        for position in fields.roles.get(role) or fields.roles["date"]:
            fields.hold(
                blank & _key_column(fields, position).blank(), position, f", so the row has no {role}", _FILL_IN
            )
    _check_length(fields, role, names, data)


def _check_length(fields: Fields, role: str, names: Labels, data: Bools) -> None:
    if role in fields:
        long = names.where(pc.greater(pc.utf8_length(names.names), limits.NAME_LENGTH))
        fields.hold(data & long, fields.at(role), f", which is longer than {limits.NAME_LENGTH} characters")
        control = names.where(pc.match_substring_regex(names.names, r"[\x00-\x08\x0e-\x1f\x7f]"))
        fields.hold(data & control, fields.at(role), ", which holds a control character")


def _data_rows(fields: Fields, stream: Labels, dates: Dates) -> Bools:
    """Rows that report something, or that name a lot whose results are missing."""
    data = fields.filled("inspected", *RESULT_ROLES)
    if not data.all():
        has_lot = fields.filled("lot") if "lot" in fields else ~np.isnat(dates.values) | dates.ambiguous
        if "lot" not in fields and "date" not in fields:
            has_lot = np.full(len(data), "stream" in fields)
        data |= has_lot & (fields.filled("stream") if "stream" in fields else ~stream.blank())
    data &= ~_totals(fields, data)
    if fields.table.typed_by_hand:
        data &= ~_repeated_headers(fields, data)
    return data


def _totals(fields: Fields, data: Bools) -> Bools:
    """Rows labelled as totals that do not name a lot in full, since "Total" may also be a supplier."""
    naming = [position for role in ("stream", "lot") for position in fields.roles.get(role, ())]
    labelling = {*naming, min(fields.table.cells), *fields.roles.get("date", ())}
    totals = np.zeros_like(data)
    for position in labelling if fields.table.typed_by_hand else naming:
        labels = fields.labels(position)
        labelled = labels.where(pa.array(matching(labels.names, _TOTALS)))
        if labelled.any():
            lot_columns = fields.roles.get("lot") or fields.roles.get("date", [])
            unnamed = [fields.labels(other).blank() for other in (*lot_columns, *fields.roles.get("stream", ()))]
            totals |= labelled & (position in lot_columns or not unnamed or np.logical_or.reduce(unnamed))
    return totals | _unlabelled_total(fields, data & ~totals)


def _unlabelled_total(fields: Fields, data: Bools) -> Bools:
    """A last row with no name or date, whose count inspected is the sum of those above it."""
    found = np.zeros_like(data)
    if "inspected" in fields and data.sum() > 2 and fields.table.typed_by_hand:
        rows: Ints = np.flatnonzero(data)
        inspected = fields.numbers(fields.at("inspected")).values[rows]
        named = any(role in fields for role in ("stream", "lot", "date"))
        if named and np.isclose(inspected[-1], np.nansum(inspected[:-1]), rtol=1e-9):
            found[rows[-1]] = not fields.filled("stream", "lot", "date")[rows[-1]]
    return found


def _repeated_headers(fields: Fields, data: Bools) -> Bools:
    """Rows that repeat the header, as where exports were pasted end to end."""
    repeated = data.copy()
    for position, cells in fields.table.cells.items():
        if repeated.any():
            text = pc.utf8_trim(cells.values.fill_null(""), " \ufeff")
            repeated &= pc.equal(text, fields.table.headers[position]).to_numpy(zero_copy_only=False)
    return repeated
