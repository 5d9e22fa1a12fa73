"""Coming back: an edge after a long outage, and the cloud after a restore."""

import subprocess

import sqlalchemy as sql

from rotorwatch_cloud.store import schema
from tests.edge.examples import MACHINE
from tests.end_to_end.backlog import faults_behind_backlog
from tests.end_to_end.stack import APART, ROTORWATCH, Stack
from tests.servers.processes import wait_until

TOGETHER = [" ".join(APART)]


def test_a_fault_that_starts_while_a_backlog_drains_is_one_alert_that_the_older_reports_do_not_end(
    postgres, mosquitto, redis_server, tmp_path
):
    with Stack(postgres, mosquitto, redis_server, TOGETHER) as stack:
        faults_behind_backlog(stack, tmp_path, machines=1, minutes=1440)
        (alert,) = stack.items("alerts")
        assert (alert["fault"], alert["active"]) == ("oil_whirl", True)
        assert stack.count(schema.audit, schema.audit.c.page) == 1


def test_after_a_restore_the_edge_resends_what_the_backup_lacks_and_its_overhaul_is_not_undone(
    postgres, mosquitto, redis_server, tmp_path
):
    def admin(verb):
        command = [*ROTORWATCH, "admin", verb, tmp_path / "backup.gz"]
        subprocess.run(command, env={"ROTORWATCH_DATABASE_URL": postgres.url}, check=True)

    def stored():
        with stack.cloud.read() as db:
            return set(db.scalars(sql.select(schema.reports.c.id)))

    def baseline():
        return stack.api.get("machines/1/baseline").json()

    with Stack(postgres, mosquitto, redis_server, TOGETHER) as stack:
        config = {
            "plant": {"machines": [MACHINE]},
            "sources": [{"type": "simulator", "interval_s": 0.2}],
            "reporting": {"summary_interval_s": 0.2},
        }
        edge = stack.edge(tmp_path, **config).start()
        wait_until(stored)
        admin("backup")
        backed_up = stored()
        overhauls = stack.api.post("machines/1/overhauls").json()["overhauls"]
        wait_until(lambda: not baseline()["pending"] and len(stored()) > len(backed_up) + 5)
        edge.stop()
        before = stored()

    postgres.new_database()
    admin("restore")
    with Stack(postgres, mosquitto, redis_server, TOGETHER) as stack:
        assert stored() <= backed_up and baseline()["overhauls"] == []
        stack.edge(tmp_path, **config).start()
        wait_until(lambda: stored() >= before and baseline()["overhauls"] == overhauls)
        reading = schema.readings.c
        once = sql.select(sql.func.count(reading.id)).group_by(reading.report_id, reading.point_id)
        with stack.cloud.read() as db:
            assert set(db.scalars(once)) == {1}
