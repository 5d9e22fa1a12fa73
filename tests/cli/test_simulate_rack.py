"""`simulate rack` writes a config, and an edge's source reads the rack through it."""

import subprocess
import sys

import pytest
import yaml

from rotorwatch.config import load_config
from rotorwatch_edge.config import EdgeConfig
from tests.edge.source_rig import SourceRig
from tests.formats.whirling import PLANT, radial_readings
from tests.servers.processes import free_port, wait_until


@pytest.mark.parametrize("protocol", ["folder", "http", "opcua", "stream", "modbus"])
def test_the_config_it_writes_reads_the_rack_it_plays(tmp_path, protocol):
    (tmp_path / "plant.yaml").write_text(yaml.safe_dump(PLANT.model_dump(mode="json")))
    words = (
        f"simulate rack {protocol} --plant plant.yaml --config edge.yaml --port {free_port()} --interval 0.2"
    )
    command = [
        sys.executable,
        "-m",
        "rotorwatch",
        *words.split(),
        "--fault",
        "oil_whirl",
        "--fault-after",
        "0",
    ]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as rack:
        try:
            assert b"edge check" in rack.stdout.readline()
            assert load_config(tmp_path / "edge.yaml", EdgeConfig).plant == PLANT
            (source,) = yaml.safe_load((tmp_path / "edge.yaml").read_text())["sources"]
            with SourceRig(
                PLANT, source | ({"settle_s": 0.1} if protocol == "folder" else {}), tmp_path
            ) as rig:
                wait_until(lambda: any(c.waveforms or protocol == "modbus" for c in rig.captures))
        finally:
            rack.terminate()
    assert rack.returncode == 0
    if protocol == "modbus":
        assert rig.captures[0].status["ZT-7"].position_um > 0
    else:
        assert {reading.faults[0].type for reading in radial_readings(rig.captures)} == {"oil_whirl"}
