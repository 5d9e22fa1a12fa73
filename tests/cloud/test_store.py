from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sql
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from rotorwatch.errors import InputError
from rotorwatch_cloud.notifications import tables  # noqa: F401  (adds its tables to the metadata)
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.work import mark, work_once
from rotorwatch_cloud.settings import Settings
from rotorwatch_cloud.store import dialect, schema
from tests.cloud.rig import Rig, verdict


def test_the_migrations_build_the_schema_that_the_code_uses(database):
    with Cloud(Settings(**database)) as cloud, cloud.read() as db:
        assert compare_metadata(MigrationContext.configure(db), schema.metadata) == []


def test_a_database_from_a_newer_version_is_refused(rig, database):
    with rig.cloud.write() as tx:
        tx.db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(InputError, match="newer Rotorwatch"), Cloud(Settings(**database)):
        pass


@pytest.mark.parametrize(
    "statement", ["UPDATE audit SET actor = 'x'", "DELETE FROM audit", "DELETE FROM alerts"]
)
def test_the_database_itself_keeps_alerts_and_their_audit_trail(rig, statement):
    rig.run(1, verdict("P0", "rub"))
    with pytest.raises(sql.exc.IntegrityError, match="kept for good"), rig.cloud.write() as tx:
        tx.db.exec_driver_sql(statement)


def _mark(rig, changes):
    with rig.cloud.write() as tx:
        mark(tx, "health", changes)


def test_work_remembers_the_earliest_time_that_changed(rig):
    seen = []
    for since in (50.0, 20.0, 70.0):
        _mark(rig, {7: since})
    for _ in range(2):
        work_once(rig.cloud, "health", lambda tx, changes: seen.append(changes) or {})
    assert seen == [{7: 20.0}]


def test_work_marked_while_a_worker_holds_the_machine_is_not_lost(rig):
    seen = []
    with ThreadPoolExecutor() as pool:

        def step(tx, changes):
            seen.append(changes)
            if len(seen) == 1:
                marking = pool.submit(_mark, rig, {7: 90.0})
                with pytest.raises(TimeoutError):
                    marking.result(0.2)
            return {}

        _mark(rig, {7: 10.0})
        work_once(rig.cloud, "health", step)
    work_once(rig.cloud, "health", step)
    assert seen == [{7: 10.0}, {7: 90.0}]


def test_a_second_worker_skips_a_machine_that_is_held(postgres):
    with Rig(database_url=postgres.url) as rig:
        inner = []
        _mark(rig, {7: 10.0})
        work_once(
            rig.cloud, "health", lambda *_: inner.append(work_once(rig.cloud, "health", lambda *_: {})) or {}
        )
    assert inner == [0]


@pytest.mark.parametrize(
    ("url", "mode"),
    [
        ("postgresql://db.invalid/x", "require"),
        ("postgresql:///x?host=db.invalid", "require"),
        ("postgresql://db.invalid/x?sslmode=verify-full", "verify-full"),
        ("postgresql://127.0.0.1/x", None),
        ("postgresql:///x?host=/run/postgresql", None),
    ],
)
def test_postgres_on_another_host_must_speak_tls_unless_its_url_says_otherwise(url, mode, monkeypatch):
    monkeypatch.delenv("PGSSLMODE", raising=False)
    assert dialect.open_postgres(url).writer.url.query.get("sslmode") == mode  # it has not connected
