"""Lots that were not decided, and why. A hold is closed when its lot is put right, and stays on record."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal

from sqlalchemy import Connection, select, update

from ebcost.ledger.bulk import among, next_number, write_columns
from ebcost.ledger.schema import holds

Status = Literal["open", "cleared", "dismissed"]

# row: intake found a fault. conflict: recorded before with other numbers. returned: an old lot's name is back.
# oversize: the instalments add up to more than the lot. waiting: another instalment of the lot is held.
# redated: a recorded row of a file is back with another date.
Kind = Literal["row", "conflict", "returned", "oversize", "waiting", "redated"]

OPEN_HOLDS = (
    select(*holds.c["stream", "lot", "file", "row", "column", "value", "reason", "remedy"])
    .where(holds.c.status == "open")
    .order_by(holds.c.id)
)


@dataclass(frozen=True)
class Hold:
    kind: Kind
    stream: str
    lot: str
    sample: str | None
    """None where the fault hides which instalment it is."""
    file: str
    row: int | None
    column: str
    value: str
    reason: str
    remedy: str
    parked: str | None = None
    """The instalment's numbers, as JSON, where it may become good without being dropped in again."""
    status: Status = "open"
    revision: int = 0
    id: int = 0


_FIELDS = tuple(field.name for field in fields(Hold))


def standing_holds(connection: Connection) -> list[Hold]:
    """Open holds, and dismissed ones, which keep the same fault from being raised again."""
    query = select(*holds.c[_FIELDS]).where(holds.c.status.in_(["open", "dismissed"])).order_by(holds.c.id)
    return [Hold(*row) for row in connection.execute(query)]


def add_holds(connection: Connection, new: Sequence[Hold], revision: int) -> None:
    first_id = next_number(connection, holds.c.id)
    columns: dict[str, Sequence[Any]] = {name: [getattr(hold, name) for hold in new] for name in _FIELDS}
    columns |= {"revision": [revision] * len(new), "id": range(first_id, first_id + len(new))}
    write_columns(connection, holds, columns)


def close_holds(connection: Connection, closed: Iterable[Hold], status: Status, revision: int) -> None:
    chosen = among(connection, holds.c.id, [hold.id for hold in closed])
    connection.execute(update(holds).where(chosen).values(status=status, closed=revision))
