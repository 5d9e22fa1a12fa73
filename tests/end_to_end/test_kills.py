import sqlalchemy as sql

from rotorwatch_cloud.store import schema
from tests.end_to_end.stack import Stack, in_outbox
from tests.servers.processes import wait_until

PLANT = {"machines": [{"name": "pump", "shafts": [{"rpm": 3000}], "points": [{"name": "X"}, {"name": "Y"}]}]}


def test_killing_the_edge_the_broker_ingest_and_postgres_in_turn_loses_and_duplicates_no_report(
    postgres, mosquitto, redis_server, tmp_path
):
    def made():
        return in_outbox(tmp_path)

    def stored():
        return stack.stored()

    def wait_for_more(reports):
        enough = len(reports()) + 10
        wait_until(lambda: len(reports()) >= enough, what=f"more reports {reports.__name__}")

    processes = ("ingest", "detection diagnosis health alerts api")
    with Stack(postgres, mosquitto, redis_server, processes) as stack:
        source = {"type": "simulator", "interval_s": 0.05}
        edge = stack.edge(
            tmp_path, plant=PLANT, sources=[source], reporting={"summary_interval_s": 0.05}
        ).start()
        wait_for_more(stored)
        promised = set()
        for victim in (edge, mosquitto, stack["ingest"], postgres):
            promised |= made()
            victim.kill()
            if victim is not edge:
                wait_for_more(made)
            victim.start()
            wait_for_more(stored)
        stack["ingest"].kill()
        postgres.kill()
        stack["ingest"].start(wait=False)  # it waits for a database that is not up yet
        wait_for_more(made)
        postgres.start()
        promised |= made()
        wait_until(lambda: promised <= stored(), what="every report")
        assert edge.stop() == 0
        stack.wait_until_idle()

        assert stored() <= made()
        copies = sql.select(sql.func.count(schema.readings.c.id)).group_by(
            schema.readings.c.report_id, schema.readings.c.point_id
        )
        with stack.cloud.read() as db:
            assert set(db.scalars(copies)) == {1}
            assert set(db.scalars(sql.select(schema.readings.c.report_id))) >= promised
        assert stack.count(schema.dead_letters) == 0
