"""An overhaul that leaves the rotor out of balance, from REST to the real edge and back."""

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.messages import DesiredState, unpack
from tests.edge.examples import MACHINE
from tests.end_to_end.stack import APART, Stack
from tests.servers.processes import wait_until


def test_an_assembly_fault_alerts_and_is_shown_in_the_candidate_which_is_approved_and_then_undone(
    postgres, mosquitto, redis_server, tmp_path
):
    def edge(**source):
        return stack.edge(
            tmp_path,
            plant={"machines": [MACHINE]},
            sources=[{"type": "simulator", "interval_s": 0.1, **source}],
            reporting={"summary_interval_s": 0.3, "recovery_hold_s": 0},
            commissioning={"records": 15, "duration_s": 0, "warm_up_s": 0.5},
        ).start()

    def baseline():
        return stack.api.get("machines/1/baseline").json()

    def latest():
        reading = stack.items("readings", limit=1)[0]
        assert reading["model"]
        return reading["profile"], reading["state"]

    with Stack(postgres, mosquitto, redis_server, [" ".join(APART)]) as stack:
        running = edge(backdate_s=3)
        (old,) = wait_until(lambda: baseline().get("profiles"))
        running.stop()
        assert stack.api.post("machines/1/overhauls").json()["pending"]

        mosquitto.kill()  # with all that it had retained
        mosquitto.start()
        topic = "rotorwatch/v1/edge-1/commands"
        with MqttClient(
            BrokerSettings(url=mosquitto.url), client_id="watcher", subscriptions=[topic]
        ) as watcher:
            heard = wait_until(watcher.receive)[0]
        assert DesiredState.model_validate_json(unpack(heard.payload)).machines["K-1"].overhauled_at

        edge(faults={"K-1": [{"type": "imbalance"}]})
        candidate = wait_until(lambda: (c := baseline()["candidate"]) and c["doubts"] and c)
        void = baseline()["profiles"][1]["void_as"]
        wait_until(lambda: latest() == (void, "fault"))
        assert all(point["overall_change"] > 0.2 for point in candidate["points"])

        approval = f"machines/1/profiles/{candidate['id']}/approve"
        assert stack.api.post(approval).status_code == 422
        stack.api.post(approval, json={"comment": "Within the maker's limit."}).raise_for_status()
        wait_until(lambda: latest() == (candidate["id"], "healthy"))
        stack.api.post(f"machines/1/profiles/{old['id']}/restore").raise_for_status()
        wait_until(lambda: latest() == (void, "fault"))
        assert [d["action"] for d in stack.items("machines/1/decisions")] == [
            "restore",
            "approve",
            "overhaul",
        ]
