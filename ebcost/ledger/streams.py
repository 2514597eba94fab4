"""Each stream's place in the ledger: its name, its settings and its cached learner state."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pandas as pd
from sqlalchemy import Connection, delete, select, true

from ebcost.ledger.bulk import among, next_number, write_columns
from ebcost.ledger.frames import read_frame, write_frame
from ebcost.ledger.schema import settings, states, streams


def read_streams(connection: Connection, keys: Iterable[str] | None = None) -> pd.DataFrame:
    """Rows of the streams table, indexed by key, in the order in which they were first seen."""
    chosen = true() if keys is None else among(connection, streams.c.key, keys)
    return read_frame(connection, select(streams).where(chosen).order_by(streams.c.id)).set_index("key")


def write_streams(connection: Connection, rows: pd.DataFrame) -> None:
    write_frame(connection, streams, rows.reset_index(), replace=True)


def next_stream_id(connection: Connection) -> int:
    return next_number(connection, streams.c.id)


def recorded_settings(connection: Connection) -> dict[int, str]:
    """Every spec that was ever in force, as JSON."""
    return dict(connection.execute(select(settings)).all())


def settings_ids(connection: Connection, bodies: Sequence[str]) -> list[int]:
    """The id of each spec, given as JSON; those not seen before are recorded."""
    query = select(settings.c.body, settings.c.id).where(among(connection, settings.c.body, set(bodies)))
    ids: dict[str, int] = dict(connection.execute(query).all())
    new = [body for body in dict.fromkeys(bodies) if body not in ids]
    first_id = next_number(connection, settings.c.id)
    ids.update(zip(new, range(first_id, first_id + len(new)), strict=True))
    write_columns(connection, settings, {"id": [ids[body] for body in new], "body": new})
    return [ids[body] for body in bodies]


def read_states(
    connection: Connection, stream_ids: Iterable[Any], version: str, which: Literal["latest", "previous"]
) -> dict[int, bytes]:
    """Cached states by stream id. Those of another version of the learner are as good as missing."""
    query = select(states.c.stream_id, states.c[which]).where(
        among(connection, states.c.stream_id, stream_ids), states.c.version == version, states.c[which].is_not(None)
    )
    return dict(connection.execute(query).all())


def write_states(
    connection: Connection, stream_ids: Sequence[int], version: str, latest: Sequence[bytes], previous: Sequence[bytes]
) -> None:
    columns: dict[str, Sequence[Any]] = {"stream_id": stream_ids, "latest": latest, "previous": previous}
    write_columns(connection, states, columns | {"version": [version] * len(stream_ids)}, replace=True)


def drop_states(connection: Connection, stream_ids: Iterable[Any]) -> None:
    connection.execute(delete(states).where(among(connection, states.c.stream_id, stream_ids)))


def streams_with_state(connection: Connection, version: str) -> Sequence[int]:
    return connection.scalars(select(states.c.stream_id).where(states.c.version == version)).all()
