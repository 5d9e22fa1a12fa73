"""Coming back: an edge after a long outage or as its own copy, and the cloud after a restore."""

import shutil
import subprocess

import sqlalchemy as sql

from rotorwatch_cloud.store import schema
from tests.edge.examples import MACHINE
from tests.end_to_end.backlog import faults_behind_backlog
from tests.end_to_end.stack import APART, ROTORWATCH, Stack, in_outbox
from tests.servers.processes import wait_until

TOGETHER = [" ".join(APART)]
QUICK_EDGE = {
    "plant": {"machines": [MACHINE]},
    "sources": [{"type": "simulator", "interval_s": 0.2}],
    "reporting": {"summary_interval_s": 0.2},
}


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

    def baseline():
        return stack.api.get("machines/1/baseline").json()

    with Stack(postgres, mosquitto, redis_server, TOGETHER) as stack:
        edge = stack.edge(tmp_path, **QUICK_EDGE).start()
        wait_until(stack.stored)
        admin("backup")
        backed_up = stack.stored()
        overhauls = stack.api.post("machines/1/overhauls").json()["overhauls"]
        wait_until(lambda: not baseline()["pending"] and len(stack.stored()) > len(backed_up) + 5)
        edge.stop()
        before = stack.stored()

    postgres.new_database()
    admin("restore")
    with Stack(postgres, mosquitto, redis_server, TOGETHER) as stack:
        assert stack.stored() <= backed_up and baseline()["overhauls"] == []
        stack.edge(tmp_path, **QUICK_EDGE).start()
        wait_until(lambda: stack.stored() >= before and baseline()["overhauls"] == overhauls)
        reading = schema.readings.c
        once = sql.select(sql.func.count(reading.id)).group_by(reading.report_id, reading.point_id)
        with stack.cloud.read() as db:
            assert set(db.scalars(once)) == {1}


def test_a_cloned_edge_and_its_original_both_get_their_reports_through_and_raise_an_alert(
    postgres, mosquitto, redis_server, tmp_path
):
    original, clone = tmp_path / "original", tmp_path / "clone"
    original.mkdir()
    with Stack(postgres, mosquitto, redis_server, TOGETHER) as stack:
        first = stack.edge(original, **QUICK_EDGE).start()
        wait_until(stack.stored)
        first.stop()
        shutil.copytree(original, clone)
        first.start()
        stack.edge(clone, **QUICK_EDGE).start()
        wait_until(lambda: in_outbox(original) - in_outbox(clone) and in_outbox(clone) - in_outbox(original))
        made = in_outbox(original) | in_outbox(clone)
        wait_until(lambda: stack.stored() >= made)
        (alert,) = wait_until(lambda: stack.items("alerts", condition="edge_problem"), interval_s=0.5)
        assert "share this name" in str(alert)
