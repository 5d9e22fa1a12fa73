from tests.end_to_end.havoc import Plan, both_runs


def test_killing_every_part_and_cutting_every_link_loses_and_changes_nothing(
    postgres, mosquitto, redis_server, tmp_path
):
    processes = ("ingest", "detection diagnosis health alerts")
    plan = Plan(rounds=10, records=24, edges=1, machines=4, processes=processes)
    calm, wild = both_runs(plan, (postgres, mosquitto, redis_server), tmp_path)
    assert len(wild.blows) == 10
    assert wild.stored == wild.made and len(wild.made) == plan.reports
    assert wild.readings == calm.readings and set(wild.readings.values()) == {1}
    assert wild.events == calm.events and len(calm.events) > 5
    assert wild.active == calm.active != []
    assert wild.dead_letters == 0
