"""The chart, the edge's compose file, the systemd unit and the make targets, as their own tools read them."""

import shutil
import subprocess

import pytest
import yaml

from rotorwatch_cloud.services import SERVICES
from rotorwatch_cloud.settings import Settings
from tests.deploy.shipped import ROOT, compose_services, offline_tool

CHART = ROOT / "deploy" / "helm" / "rotorwatch"


def test_the_chart_passes_lint_and_scales_each_service_by_itself(tmp_path):
    offline_tool("helm", "lint", "--strict", CHART, cwd=tmp_path)
    values = "--set", "services.detection.replicas=5", "--set", "settings.CLEAR_AFTER_S=20,caSecret=ca"
    rendered = list(yaml.safe_load_all(offline_tool("helm", "template", "rw", CHART, *values, cwd=tmp_path)))
    deployments = {
        each["metadata"]["name"][3:]: each["spec"] for each in rendered if each["kind"] == "Deployment"
    }
    assert set(deployments) == set(SERVICES)
    assert (deployments["detection"]["replicas"], deployments["health"]["replicas"]) == (5, 1)
    for name, spec in deployments.items():
        (container,) = spec["template"]["spec"]["containers"]
        names = {setting["name"].removeprefix("ROTORWATCH_").lower() for setting in container["env"]}
        assert container["args"] == ["serve", name]
        assert (
            {"clear_after_s"}
            <= {key for key in names if not key.startswith("broker_")}
            <= set(Settings.model_fields)
        )
        assert ("tls_key_file" in names, "broker_key_file" in names) == (name == "api", name == "ingest")
    (service,) = [each["spec"] for each in rendered if each["kind"] == "Service"]
    assert service["selector"] == deployments["api"]["template"]["metadata"]["labels"]


def test_the_edges_compose_file_publishes_nothing_and_keeps_its_data_in_a_volume(tmp_path):
    edge = compose_services(ROOT / "deploy" / "edge" / "docker-compose.yml", tmp_path)["edge"]
    assert "ports" not in edge
    assert {v["target"]: v["type"] for v in edge["volumes"]} == {
        "/var/lib/rotorwatch": "volume",
        "/etc/rotorwatch": "bind",
    }


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "rotorwatch-edge.service"
    text = (ROOT / "deploy" / "edge" / unit.name).read_text()
    unit.write_text(text.replace("/opt/rotorwatch/bin/rotorwatch", shutil.which("true")))
    done = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert done.returncode == 0 and unit.name not in done.stderr, done.stderr


def test_make_up_prepares_the_installation_before_compose_starts():
    words = ["make", "--dry-run", "-f", "deploy/stack.mk", "-o", ".venv/.deploy", "up"]
    steps = subprocess.check_output([*words, "HOST=plant.example", "SIMULATED=1"], cwd=ROOT, text=True)
    commands = [line.split() for line in steps.splitlines() if not line.startswith("make")]
    assert commands[0][1:5] == ["deploy", "init", "--host=plant.example", "--simulated-plant"]
    assert commands[2][-5:] == ["--profile", "simulated", "up", "--detach", "--wait"]
