"""Plans and decisions as users see them: the one place that gives their columns and their order."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

from sqlalchemy import Connection, Row, Select, and_, case, select

from ebcost.ledger.bulk import among
from ebcost.ledger.revisions import of_streams
from ebcost.ledger.schema import PARAMETER_FIELDS, PRIOR_FIELDS, RULE_FIELDS, decisions, plans, streams

SILENT = "silent"
VOIDED = "voided"
DECISION_CHANGED = "decision_changed"

_PLAN_FLAGS = case(
    (~streams.c.silent, plans.c.flags), (plans.c.flags == "", SILENT), else_=plans.c.flags + f",{SILENT}"
)

# An outer join fixes the order: left to choose, SQLite reads every plan ever issued to find the current ones.
_CURRENT = streams.outerjoin(plans, and_(plans.c.revision == streams.c.planned, plans.c.stream_id == streams.c.id))

PLANS = (
    select(
        streams.c.name.label("stream"),
        *plans.c["stage", "lot_size", "n", "risk", *RULE_FIELDS, *PRIOR_FIELDS],
        _PLAN_FLAGS.label("flags"),
        *streams.c["family", "loss"],
        *plans.c[PARAMETER_FIELDS],
        *streams.c["last_seen", "smallest_lot", "largest_lot"],
    )
    .select_from(_CURRENT)
    .where(streams.c.planned.is_not(None))
)

DECISIONS = select(
    streams.c.name.label("stream"),
    *decisions.c["stage", "lot", "date", "planned_n", "inspected", "total", "estimate", "lower", "upper", "action"],
    *decisions.c["log_score", "revision", "flags", "lot_size", "risk", *RULE_FIELDS, *PRIOR_FIELDS],
).join_from(decisions, streams, decisions.c.stream_id == streams.c.id)

# By position: reading a row's fields by name takes ten times as long.
_STREAM, _STAGE, _LOT, _DATE, _FLAGS = map(
    DECISIONS.selected_columns.keys().index, ("stream", "stage", "lot", "date", "flags")
)


def stream_ids(connection: Connection, keys: Iterable[str]) -> Sequence[int]:
    return connection.scalars(select(streams.c.id).where(among(connection, streams.c.key, keys))).all()


def current_plans(connection: Connection, keys: Iterable[str] | None = None) -> list[Row[Any]]:
    """One row per stream, by name. Sorted here because databases disagree on the order of text."""
    query = PLANS if keys is None else PLANS.where(among(connection, streams.c.key, keys))
    return sorted(connection.execute(query).all(), key=lambda row: row[0].casefold())


def planned_sizes(connection: Connection, ids: Iterable[int]) -> Select[Any]:
    """The n of these streams' current plans, probes aside, with the lot size that each is for."""
    return PLANS.with_only_columns(*plans.c["stream_id", "n", "lot_size"]).where(
        among(connection, streams.c.id, ids), ~plans.c.flags.contains("probe")
    )


def decision_history(
    connection: Connection, keys: Iterable[str] | None = None, *, superseded: bool = False, last: int | None = None
) -> list[Row[Any]]:
    """The decision that stands for each lot that is not void or, with `superseded`, every one ever issued.

    `last` keeps that many of each stream's latest.
    """
    query: Select[Any] = DECISIONS
    if keys is not None:
        query = query.where(of_streams(connection, decisions, stream_ids(connection, keys)))
    rows = _ordered(connection, query, superseded)
    if last is None:
        return rows
    return [row for _, of_stream in groupby(rows, itemgetter(_STREAM)) for row in list(of_stream)[-last:]]


def decisions_between(connection: Connection, after: int, until: int, *, superseded: bool = False) -> list[Row[Any]]:
    """The decisions of the revisions after one, up to and including another."""
    return _ordered(connection, DECISIONS.where(decisions.c.revision.between(after + 1, until)), superseded)


def as_dicts(rows: Sequence[Row[Any]]) -> list[dict[str, Any]]:
    names = rows[0]._fields if rows else ()
    return [dict(zip(names, row, strict=True)) for row in rows]


def _ordered(connection: Connection, query: Select[Any], superseded: bool) -> list[Row[Any]]:
    rows = list(connection.execute(query.order_by(decisions.c.revision)).all())
    if not superseded:
        rows = [row for row in {(row[_STREAM], row[_LOT]): row for row in rows}.values() if row[_FLAGS] != VOIDED]
    # A late lot shares its stage with one decided before it came, so dates lead wherever a stream has them all.
    undated = {row[_STREAM] for row in rows if row[_DATE] is None}
    rows.sort(key=lambda row: (row[_STREAM].casefold(), "" if row[_STREAM] in undated else row[_DATE], row[_STAGE]))
    return rows
