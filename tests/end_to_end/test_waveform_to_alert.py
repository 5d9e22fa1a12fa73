"""Recordings, through the agent and every service as its own process, to an alert that REST returns."""

import json
import subprocess

import numpy as np
import pytest

from rotorwatch.plant.schema import Machine, Point, Shaft
from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.messages import unpack
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
from tests.end_to_end.stack import ROTORWATCH, Stack

RIG = Machine(name="rig", shafts=(Shaft(rpm=1200),), points=(Point(name="probe"),))


def measured(request):
    folder = request.getfixturevalue("recordings") / "wuhan_rotor"
    return np.load(folder / "healthy.npy"), np.load(folder / "imbalance.npy"), {"sample_rate": 2048}


def simulated(_):
    machine = SimulatedMachine(RIG, seed=3, faults=[SimulatedFault(type="imbalance", start_s=30)])
    records = np.array([machine.capture(second).waveforms[0].samples for second in range(60)])
    return records[:30], records[30:], {"samples_per_rev": 32}


def _numbers(value):
    if isinstance(value, dict | list):
        return sum(map(_numbers, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int | float)


@pytest.mark.parametrize("records", [measured, simulated])
def test_healthy_records_raise_no_alert_and_imbalance_exactly_one_and_no_samples_leave_the_edge(
    records, request, postgres, mosquitto, redis_server, tmp_path
):
    healthy, imbalance, sampling = records(request)
    for name, rows in (("learn", healthy[:15]), ("healthy", healthy[15:]), ("imbalance", imbalance)):
        np.save(tmp_path / f"{name}.npy", rows)
    (tmp_path / "plant.yaml").write_text(
        json.dumps({"machines": [RIG.model_dump(mode="json", exclude_defaults=True)]})
    )
    options = {"rpm": 1200, "unit": "um", "point": "probe", **sampling}
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    commission = ["commission", "learn.npy", "--plant", "plant.yaml", "--out", "rig.json", *flags]
    subprocess.run([*ROTORWATCH, *commission], cwd=tmp_path, check=True)

    listener = MqttClient(BrokerSettings(url=mosquitto.url), client_id="listener", subscriptions=["#"])
    with Stack(postgres, mosquitto, redis_server) as stack, listener:
        assert listener.wait_until_connected(60)

        def replay(*files):
            source = {
                "type": "replay",
                "machine": "rig",
                "files": list(files),
                "options": options,
                "interval_s": 0.02,
            }
            config = {"plant": "plant.yaml", "profiles": {"rig": "rig.json"}, "sources": [source]}
            edge = stack.edge(
                tmp_path, "--until-done", reporting={"summary_interval_s": 0.1}, **config
            ).start(wait=False)
            assert edge.child.wait(120) == 0, edge.log.read_text()
            stack.wait_until_idle()

        replay("healthy.npy")
        readings = stack.items("readings")
        assert {(reading["state"], reading["basis"]) for reading in readings} == {("healthy", "baseline")}
        assert sum(reading["count"] for reading in readings) == 15
        assert stack.items("alerts") == []

        replay("healthy.npy", "imbalance.npy")
        (alert,) = stack.items("alerts")
        assert (alert["machine"], alert["fault"], alert["state"]) == ("rig", "imbalance", "unacknowledged")
        assert any(round(line["order"]) == 1 for line in alert["diagnosis"]["evidence"][0]["lines"])
        assert stack.api.post(f"alerts/{alert['id']}/acknowledge").json()["state"] == "acknowledged"
        assert [service.stop() for service in stack.services] == [0] * len(stack.services)
        heard = listener.receive(10_000)

    assert {delivery.topic.rpartition("/")[2] for delivery in heard} == {"reports", "status", "receipts"}
    for delivery in heard:
        text = unpack(delivery.payload)
        assert _numbers(json.loads(text)) < 64, text  # a record has 1,024 samples, and its spectrum 512 lines
        assert len(text) < 4000, text  # nor could they hide in a string
