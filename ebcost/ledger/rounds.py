"""The rounds of each system's product design. A change to a round appends a version of it, as JSON."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, func, insert, select

from ebcost.ledger.schema import rounds

Record = dict[str, Any]

RETIRED = "retired"
"""What is `due` in the last round of a system that the settings no longer name."""

_OF_ROUND = ("system", "round", "due")
_OF_PART = ("stream", "lot", "n", "pilot", "planned_n", "inspected", "total", "next_n", "rate")
_PRIOR = ("prior_mean", "prior_sd")
_RESULTS = ("estimate", "sd", "lower", "upper", "lower_bound")


def append_round(connection: Connection, key: str, revision: int, record: Record) -> None:
    text = json.dumps(record, allow_nan=False)
    connection.execute(insert(rounds), {"system": key, "round": record["round"], "revision": revision, "record": text})


def latest_rounds(connection: Connection) -> dict[str, Record]:
    """Each system's latest round, by the system's key."""
    return dict(_standing(connection, _is_latest()))


def every_round(connection: Connection, key: str) -> list[Record]:
    return [record for _, record in _standing(connection, rounds.c.system == key)]


def recent_rounds(connection: Connection, since: int) -> list[Record]:
    """The latest rounds, and earlier ones that have changed after revision `since`, of systems in use."""
    found = _standing(connection, _is_latest() | (rounds.c.revision > since))
    retired = {key for key, record in dict(found).items() if record["due"] == RETIRED}
    return [record for key, record in found if key not in retired]


def design_rows(records: Iterable[Record]) -> list[dict[str, Any]]:
    """The designs table: one row for each component of each round."""
    return [
        {name: record[name] for name in _OF_ROUND}
        | {name: part[name] for name in (*_OF_PART, *_PRIOR)}
        | {name: record[name] for name in _RESULTS}
        | {"revision": record["revision"], "flags": part["flags"]}
        for record in records
        for part in record["parts"]
    ]


def _is_latest() -> ColumnElement[bool]:
    same = rounds.alias()
    return rounds.c.round == select(func.max(same.c.round)).where(same.c.system == rounds.c.system).scalar_subquery()


def _standing(connection: Connection, chosen: ColumnElement[bool]) -> list[tuple[str, Record]]:
    """The last version of each chosen round, with its `revision`."""
    same = rounds.alias()
    last = select(func.max(same.c.revision)).where(same.c.system == rounds.c.system, same.c.round == rounds.c.round)
    query = select(rounds).where(and_(chosen, rounds.c.revision == last.scalar_subquery()))
    found = connection.execute(query.order_by(rounds.c.system, rounds.c.round))
    return [(row.system, json.loads(row.record) | {"revision": row.revision}) for row in found]
