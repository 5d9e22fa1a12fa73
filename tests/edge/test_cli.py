import json

import httpx
import pytest
from typer.testing import CliRunner

from rotorwatch.config import load_config
from rotorwatch.errors import InputError
from rotorwatch_edge.cli import app
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.local.server import local_server
from tests.edge.agent_rig import running_agent, settings, write_config
from tests.edge.examples import MACHINE
from tests.servers.processes import wait_until

SIMULATOR = {"type": "simulator"}


def edge(*words):
    return CliRunner().invoke(app, [str(word) for word in words], catch_exceptions=False)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"reporting": {"summary_intervall_s": 5}}, "reporting.summary_intervall_s: unknown key"),
        ({"time_zone": "Mars/Olympus"}, "time_zone: invalid timezone"),
        ({"name": "a/b"}, "name: "),
        ({"broker": {"url": "mqtt://broker.invalid"}}, "must start with mqtts://"),
        ({"sources": None}, "sources: add at least one source"),
        ({"sources": [{"type": "tdi"}]}, "sources.0: type must be one of replay, simulator"),
        ({"sources": [{**SIMULATOR, "sed": 1}]}, "sources.0.sed: unknown key"),
        ({"sources": [{**SIMULATOR, "machines": ["K-9"]}]}, "sources.0: there is no machine named K-9"),
        ({"sources": [{**SIMULATOR, "name": "a"}] * 2}, "source a is given twice"),
        ({"sources": [{"type": "replay", "files": ["gone.npy"]}]}, "gone.npy: no such file"),
        ({"profiles": {"K-9": "a.json"}}, "profiles: there is no machine named K-9"),
        ({"plant": "gone.yaml"}, "gone.yaml: No such file"),
    ],
)
def test_a_wrong_config_gets_one_line_that_names_the_key_and_the_cause(tmp_path, change, cause):
    with pytest.raises(InputError) as refusal:
        load_config(write_config(tmp_path, settings(tmp_path, **change)), EdgeConfig)
    assert cause in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_paths_start_at_the_config_file_and_slow_sources_are_declared(tmp_path):
    (tmp_path / "plant.yaml").write_text(json.dumps({"machines": [MACHINE]}))
    sources = [SIMULATOR, {**SIMULATOR, "stale_after_s": 7200}]
    content = settings(tmp_path, plant="plant.yaml", data_dir="state", sources=sources)
    config = load_config(write_config(tmp_path, content), EdgeConfig)
    assert (config.data_dir, config.plant.machines[0].name) == (tmp_path / "state", "K-1")
    assert [source.name for source in config.sources] == ["simulator", "simulator-2"]
    assert config.slow_machines() == {"K-1": 7200}


def test_check_prints_speed_gap_and_amplitude_beside_the_racks_and_changes_nothing(tmp_path, mosquitto):
    result = edge("check", write_config(tmp_path, settings(tmp_path, mosquitto.url)), "--wait", 60)
    assert result.exit_code == 0
    row = next(line.split() for line in result.output.splitlines() if line.split()[:2] == ["K-1", "X"])
    rpm, gap_v, amplitude, unit, detector, direct = row[2:8]
    assert (rpm, unit, detector) == ("6000", "um", "pp")
    assert -12 < float(gap_v) < -8
    assert float(amplitude) == pytest.approx(float(direct), rel=0.01)
    assert not (tmp_path / "data").exists()


def test_check_fails_where_the_data_could_not_be_kept(tmp_path):
    (tmp_path / "data").touch()
    result = edge("check", write_config(tmp_path, settings(tmp_path)), "--wait", 0)
    assert result.exit_code == 1 and "FAIL  data_dir" in result.output


def test_check_names_each_thing_that_fails(tmp_path):
    (tmp_path / "empty.csv").touch()
    sources = [SIMULATOR, {"type": "replay", "files": ["empty.csv"]}]
    result = edge("check", write_config(tmp_path, settings(tmp_path, sources=sources)), "--wait", 60)
    failures = [line for line in result.output.splitlines() if line.startswith("FAIL")]
    assert result.exit_code == 1
    assert "cannot reach" in failures[0]
    assert "source replay" in failures[1]
    assert "the file is empty" in result.output
    assert "ok    source simulator" in result.output


def test_with_the_uplink_down_and_a_source_failing_the_edge_shows_verdicts_and_backlog(tmp_path):
    name = "<b>[red]K-1"
    (tmp_path / "empty.csv").touch()
    sources = [
        {"type": "replay", "files": [str(tmp_path / "empty.csv")]},
        {**SIMULATOR, "interval_s": 0.05, "faults": {name: [{"type": "oil_whirl"}]}},
    ]
    content = settings(tmp_path, plant={"machines": [{**MACHINE, "name": name}]}, sources=sources)
    path = write_config(tmp_path, content)
    with running_agent(content) as agent, local_server(agent) as address:
        wait_until(
            lambda: agent.pipeline.counts["change"] and agent.uplink.client.tried and agent.status().problems
        )
        table, view = edge("status", path).output, json.loads(edge("status", path, "--json").output)
        with httpx.Client(base_url=address, trust_env=False, timeout=60) as http:
            page, metrics = http.get("/").text, http.get("/metrics").text
            assert [http.get(probe).status_code for probe in ("/healthz", "/readyz")] == [200, 503]
    for expected in (name, "oil whirl, grade", "Uplink: cannot reach", "file is empty", "Learning"):
        assert expected in table
    assert view["status"]["backlog"] >= 2
    assert "&lt;b&gt;[red]K-1" in page
    assert 'rotorwatch_edge_source_up{source="replay"} 0.0' in metrics
    assert "rotorwatch_edge_outbox_limit_bytes 1e+09" in metrics
    with pytest.raises(InputError, match="no edge agent is running"):
        edge("status", path)


def test_check_asks_a_running_agent_about_its_broker_instead_of_taking_its_connection(tmp_path, mosquitto):
    content = settings(tmp_path, mosquitto.url)
    with running_agent(content) as agent, local_server(agent):
        wait_until(lambda: agent.uplink.client.connected)
        result = edge("check", write_config(tmp_path, content), "--wait", 60)
    assert f"ok    broker {mosquitto.url}" in result.output
    assert mosquitto.log.read_text().count("New client connected") == 1


def test_check_fails_on_velocity_setpoints_that_leave_out_their_detector(tmp_path, mosquitto):
    point = {"name": "C", "unit": "in/s", "limits": {"alert": 0.3, "danger": 0.5}}
    plant = {"machines": [MACHINE | {"points": [*MACHINE["points"], point]}]}
    result = edge(
        "check", write_config(tmp_path, settings(tmp_path, mosquitto.url, plant=plant)), "--wait", 60
    )
    (failure,) = [line for line in result.output.splitlines() if line.startswith("FAIL")]
    assert result.exit_code == 1 and "K-1 C" in failure and "limits.detector" in failure
