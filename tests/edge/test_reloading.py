import copy
import threading
from datetime import UTC, datetime

import httpx
import pytest
import yaml

from rotorwatch.config import load_config
from rotorwatch.errors import InputError
from rotorwatch.formats.packed import pack
from rotorwatch.simulation.plant import SimulatedMachine
from rotorwatch_edge.agent import Agent
from rotorwatch_edge.cli import _with_a_plant_that_works
from rotorwatch_edge.config import EdgeConfig
from tests.edge.agent_rig import PipelineRig, Receiver, running, settings, write_config
from tests.edge.examples import MACHINE, PLANT
from tests.servers.processes import free_port, listening, wait_until

TOKEN = "a-token-for-these-tests"


def with_setpoint(alert, **changes):
    machine = copy.deepcopy(MACHINE) | changes
    machine["points"][0]["limits"] = {"alert": alert, "danger": 2 * alert}
    return {"machines": [machine]}


@pytest.fixture(autouse=True)
def quick_watch(monkeypatch):
    monkeypatch.setattr("rotorwatch_edge.reloading.POLL_S", 0.03)


def watching(folder, content):
    path = write_config(folder, content)
    return running(_with_a_plant_that_works(path, lambda config: Agent(config, path)))


def write_plant(folder, plant):
    (folder / "plant.yaml").write_text(plant if isinstance(plant, str) else yaml.safe_dump(plant))


def test_a_setpoint_changes_under_load_and_no_capture_is_lost(tmp_path, mosquitto):
    port, sent, done = free_port(), [], threading.Event()
    machine = SimulatedMachine(PLANT.machines[0], seed=1)

    def push():
        with httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False) as client:
            while not done.wait(0.01):
                captures = [machine.capture(len(sent) * 5 + i, datetime.now(UTC)) for i in range(5)]
                sent.append(client.post(f"http://127.0.0.1:{port}/captures", content=pack(captures)))

    write_plant(tmp_path, with_setpoint(90))
    source = {"type": "http", "port": port, "token": TOKEN, "wait_s": 30}
    learning = {"records": 15, "duration_s": 0}
    content = settings(tmp_path, mosquitto.url, plant="plant.yaml", sources=[source], commissioning=learning)
    with Receiver(mosquitto.url) as cloud, watching(tmp_path, content) as agent:
        wait_until(lambda: listening(port))
        (pusher := threading.Thread(target=push)).start()
        try:
            profile = wait_until(lambda: agent.pipeline.diagnosis.baselines["K-1"].profile)
            write_plant(tmp_path, with_setpoint(2))
            wait_until(lambda: cloud.of_kind("change"))
        finally:
            done.set()
            pusher.join()
        wait_until(lambda: cloud.counted("X") >= 5 * len(sent))
    assert {response.status_code for response in sent} == {202}
    assert cloud.counted("X") == cloud.counted("Y") == 5 * len(sent)
    alarm = cloud.of_kind("change")[0]
    (x,) = [reading for reading in alarm.readings if reading.point == "X"]
    assert (x.faults[0].grade, x.profile) == (4, profile.id)
    (manifest,) = [each for each in cloud.of_kind("manifest") if each.version == alarm.manifest]
    assert manifest.plant.machines[0].points[0].limits.alert == 2


def test_a_wrong_plant_leaves_the_last_running_even_through_a_restart(tmp_path):
    parallel = with_setpoint(50)
    parallel["machines"][0]["points"][1]["angle_deg"] = -45
    content = settings(tmp_path, plant="plant.yaml")

    def says(agent, words):
        wait_until(lambda: any(words in problem for problem in agent.status().problems))
        judged = agent.pipeline.counts["readings"]
        wait_until(lambda: agent.pipeline.counts["readings"] > judged)
        assert agent.config.plant.machines[0].points[0].limits.alert == 90

    write_plant(tmp_path, with_setpoint(90))
    with watching(tmp_path, content) as agent:
        for wrong, words in [
            ("machines: [", "not valid YAML"),
            (with_setpoint(-1), "alert"),
            (parallel, "no pair"),
        ]:
            write_plant(tmp_path, wrong)
            says(agent, words)
    with watching(tmp_path, content) as agent:
        says(agent, "no pair")
        write_plant(tmp_path, with_setpoint(70))
        wait_until(lambda: agent.config.plant.machines[0].points[0].limits.alert == 70)
        wait_until(lambda: not any("config" in problem for problem in agent.status().problems))
    (tmp_path / "data" / "last-plant.json").unlink()
    write_plant(tmp_path, parallel)
    with pytest.raises(InputError, match="no pair"), watching(tmp_path, content):
        pass


def test_machines_and_sources_come_and_go_and_other_keys_ask_for_a_restart(tmp_path):
    def simulator(name):
        return {"type": "simulator", "name": name, "machines": [name], "interval_s": 0.05}

    machines = [MACHINE | {"name": name} for name in ("K-1", "K-2", "K-3")]
    content = settings(
        tmp_path, plant={"machines": machines[:2]}, sources=[simulator("K-1"), simulator("K-2")]
    )
    with watching(tmp_path, content) as agent:
        wait_until(lambda: ("K-2", "X") in agent.pipeline.reporter.tallies)
        stays, goes = agent.sources
        changed = {"plant": {"machines": machines[::2]}, "sources": [simulator("K-1"), simulator("K-3")]}
        write_config(tmp_path, content | changed | {"time_zone": "Europe/Oslo"})
        wait_until(lambda: ("K-3", "X") in agent.pipeline.reporter.tallies and not goes.is_alive())
        assert agent.sources[0] is stays and stays.failures == 0
        assert "A restart is needed for the new time_zone." in agent.status().problems
        assert agent.pipeline.diagnosis.failed_captures == 0


def test_a_renamed_machine_keeps_its_baseline_and_a_held_fault_outlasts_a_new_setpoint(tmp_path):
    def reconfigure(plant):
        path = write_config(tmp_path, settings(tmp_path, **rig.overrides | {"plant": plant}))
        rig.config = load_config(path, EdgeConfig)
        rig.pipeline.reconfigure(rig.config)

    rig = PipelineRig(tmp_path)
    rig.run(40)
    learned = rig.baseline.profile.id
    rig.run(12, "oil_whirl")
    reconfigure(with_setpoint(500))
    rig.run(1)
    assert rig.verdict().faults[0].type == "oil_whirl"
    reconfigure(with_setpoint(500, name="K-1A"))
    assert rig.pipeline.diagnosis.baselines["K-1A"].profile.id == learned
