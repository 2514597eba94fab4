"""Connections and transactions, and the check of the ledger's format that starts each."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine, event, inspect, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from ebcost.errors import EbcostError, SettingsError
from ebcost.ledger.schema import FORMAT, metadata

DEFAULT_URL = "sqlite:///ledger.sqlite"
_BUSY_SECONDS = 3600
_WRITER_LOCK = int.from_bytes(b"ebcost")


class LedgerError(EbcostError):
    """The database cannot be reached, read or written."""


def ledger_location(text: object, folder: Path) -> URL:
    """The database that `ledger_url` names. No message repeats the text, which may hold a password."""
    refusal = SettingsError(
        "ebcost.toml: ledger_url must look like postgresql://user@host:5432/database or sqlite:///path/to/file. "
        "Write an @ in a password as %40."
    )
    if not isinstance(text, str):
        raise refusal
    try:
        url = make_url(text)
    except (ArgumentError, ValueError):
        raise refusal from None
    backend = url.get_backend_name()
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return URL.create("sqlite", database=str(folder / url.database))
    if backend in ("postgresql", "postgres") and (text.count("@") <= 1 or "@" not in f"{url.host}{url.database}"):
        return url.set(drivername="postgresql+psycopg")
    raise refusal


class Ledger:
    """One database. It is not touched until a transaction starts, and only `write` creates it."""

    def __init__(self, url: URL) -> None:
        self._url = url
        self._file = Path(str(url.database)) if url.drivername == "sqlite" else None
        self._engine = _sqlite(url) if self._file else _postgresql(url)

    @classmethod
    def at(cls, file: Path) -> "Ledger":
        return cls(URL.create("sqlite", database=str(file)))

    def __str__(self) -> str:
        return str(self._file or f"{self._url.database} on {self._url.host or 'the local server'}")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One committed snapshot. A ledger that does not exist yet reads as an empty one."""
        with self._explained():
            if self._file is None or self._file.exists():
                with self._snapshot() as connection:
                    found = self._format(connection)
                    if found == FORMAT:
                        yield connection
                        return
                if found is not None:
                    with self.write() as connection:
                        yield connection
                    return
            with _sqlite(URL.create("sqlite")).connect() as connection:
                metadata.create_all(connection)
                yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction with no other writer beside it: all of it is saved, or none."""
        with self._explained(), self._engine.begin() as connection:
            connection.exec_driver_sql(
                "BEGIN IMMEDIATE" if self._file else f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
            )
            found = self._format(connection)
            if found is None:
                _create(connection)
            elif found < FORMAT:
                from ebcost.ledger.migrations import upgrade

                upgrade(connection)
            yield connection

    @contextmanager
    def _snapshot(self) -> Iterator[Connection]:
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN" if self._file else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    def _format(self, connection: Connection) -> int | None:
        if not inspect(connection).has_table("alembic_version"):
            return None
        found = str(connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar())
        if not found.isdecimal() or int(found) > FORMAT:
            raise SettingsError(
                f"The ledger {self} has format {found}, from a newer ebcost; this one reads up to format {FORMAT}. "
                "Nothing was changed. Upgrade ebcost."
            )
        return int(found)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """The driver's message alone: the exception behind it carries the connection's arguments."""
        try:
            yield
        except DBAPIError as error:
            cause = str(error.orig).strip().partition("\n")[0]
            raise LedgerError(
                f"The ledger {self} cannot be used: {cause}. Saved batches are safe and the rest are still in the "
                "inbox. Check the disk's free space and the database, then run the command again."
            ) from None


def _create(connection: Connection) -> None:
    """The current format, stamped as Alembic would: importing it would slow every first run."""
    metadata.create_all(connection, checkfirst=False)
    connection.exec_driver_sql(
        "CREATE TABLE alembic_version "
        "(version_num VARCHAR(32) NOT NULL, CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num))"
    )
    connection.exec_driver_sql(f"INSERT INTO alembic_version VALUES ('{FORMAT}')")


def _sqlite(url: URL) -> Engine:
    # With no isolation level the driver leaves BEGIN to us; its own would not cover reads or new tables.
    engine = create_engine(url, poolclass=NullPool, connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None})

    @event.listens_for(engine, "connect")
    def tune(connection: Any, _record: object) -> None:
        connection.execute("PRAGMA page_size = 16384")  # several streams' states to a page
        connection.execute("PRAGMA cache_size = -131072")  # 128 MiB: a large batch is written once, at its commit

    return engine


def _postgresql(url: URL) -> Engine:
    try:
        return create_engine(
            url,
            poolclass=NullPool,
            paramstyle="format",
            connect_args={} if "connect_timeout" in url.query else {"connect_timeout": 20},
        )
    except ImportError:
        raise SettingsError(
            'ledger_url needs the PostgreSQL driver. In the checkout of ebcost, run: pip install ".[postgres]"'
        ) from None
