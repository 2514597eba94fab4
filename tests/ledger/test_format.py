import sqlite3
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import make_url

from ebcost.errors import EbcostError, SettingsError
from ebcost.ledger import schema
from ebcost.ledger.migrations import upgrade
from tests.site.support import POSTGRES, Dock

FROZEN = Path(__file__).with_name("format_1")
ROW = "a,L1,2026-01-01,100,1"


def test_migrations_lead_to_the_schema(dock):
    with dock.site.ledger.write() as connection:
        schema.metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        upgrade(connection)
        context = MigrationContext.configure(connection)
        assert context.get_current_revision() == str(schema.FORMAT)
        assert compare_metadata(context, schema.metadata) == []
    assert dock.run(ROW).lots == 1


def test_ledger_of_format_1_opens_and_carries_on(tmp_path):
    dock = Dock(tmp_path, settings=(FROZEN / "ebcost.toml").read_text())
    with closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.executescript((FROZEN / "ledger.sql").read_text())
    history = dock.history(superseded=True)
    assert history[["lot", "inspected", "total", "revision"]].fillna(-1).values.tolist() == [
        ["L1", 100, 1, 1],
        ["L1", 100, 4, 3],
        ["L2", 100, 0, 1],
        ["L2", 150, 9, 2],
        ["L3", 100, 2, 2],
        ["L3", -1, -1, 4],
    ]
    summary = dock.run("a,L1,2026-01-01,100,4", "a,L5,2026-01-05,100,0")
    assert (summary.repeated, summary.lots) == (1, 1)
    assert dock.plans()["stage"].tolist() == [4]
    assert dock.held()["lot"].tolist() == ["L4"]


def test_newer_ledger_is_refused_untouched(dock):
    dock.run(ROW)
    with dock.site.ledger.write() as connection:
        connection.exec_driver_sql(f"UPDATE alembic_version SET version_num = '{schema.FORMAT + 1}'")
    dock.drop("a,L2,2026-01-02,100,1")
    before = dock.files()
    for action in (dock.run, dock.plans, dock.site.apply_settings):
        with pytest.raises(SettingsError, match="newer ebcost"):
            action()
    assert dock.files() == before


def test_reading_creates_no_ledger(dock):
    before = dock.files()
    assert (dock.plans().empty, dock.history().empty, dock.differences()) == (True, True, [])
    assert dock.files() == before


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@/db?host={folder}",
        "postgresql://me:x@hunter2@localhost/db",
        "postgresql://me:hunter2/db",
        "postgresql:/me:hunter2@localhost/db",
    ],
)
def test_no_error_shows_the_password(tmp_path, url):
    dock = Dock(tmp_path, f'ledger_url = "{url.format(folder=tmp_path)}"\n')
    with pytest.raises(EbcostError) as refusal:
        dock.run(ROW)
    assert "hunter2" not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.skipif(not POSTGRES, reason="EBCOST_TEST_POSTGRES is not set")
def test_password_is_in_no_file_but_the_settings(dock, monkeypatch):
    monkeypatch.undo()  # the real report
    dock.run(ROW)
    password = f":{make_url(POSTGRES).password}@".encode()
    assert [name for name, content in dock.files().items() if password in content and name != "ebcost.toml"] == []
