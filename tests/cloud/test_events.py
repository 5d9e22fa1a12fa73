from rotorwatch_cloud.store import schema
from tests.cloud.rig import verdict


def test_a_cracks_symptom_does_not_end_its_event_but_healthy_running_does(lite):
    def crack():
        return lite.rows(schema.events, schema.events.c.condition == "shaft_crack")[0]

    lite.run(1, verdict("P0", "shaft_crack"))
    lite.run(30, verdict("P0", "misalignment"), step=5)
    assert crack().ended_at is None
    lite.run(30, step=5)
    assert crack().ended_at
