"""The demo's edge: the real agent, as a child process that simulates the demo plant."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import yaml

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.simulation.demo_plant import DEMO_FAULTS, DEMO_PLANT, DEMO_SCHEDULES


def _config(broker: BrokerSettings, url: str) -> dict[str, object]:
    """Quicker than a plant's in every way, with five minutes of healthy history to learn from."""
    faults = {
        machine: [fault.model_dump(mode="json", exclude_defaults=True) for fault in own]
        for machine, own in DEMO_FAULTS.items()
    }
    schedules = {machine: schedule.model_dump(mode="json") for machine, schedule in DEMO_SCHEDULES.items()}
    return {
        "name": "demo-edge",
        "time_zone": "UTC",
        "data_dir": "edge",
        "broker": {"url": broker.url, "protocol": broker.protocol},
        "reporting": {"summary_interval_s": 10, "recovery_hold_s": 10},
        "outbox": {"resend_after_s": 3, "max_mb": 200},
        "recorder": {"max_mb": 100},
        "snapshots": {"url": url},
        "commissioning": {"records": 40, "duration_s": 80, "warm_up_s": 0},
        "sources": [
            {
                "type": "simulator",
                "interval_s": 1,
                "backdate_s": 300,
                "faults": faults,
                "schedules": schedules,
            }
        ],
        "plant": DEMO_PLANT.model_dump(mode="json", exclude_defaults=True),
    }


@contextmanager
def running_edge(data_dir: Path, broker: BrokerSettings, url: str) -> Iterator[subprocess.Popen[bytes]]:
    config = data_dir / "edge.yaml"
    config.write_text(yaml.safe_dump(_config(broker, url), sort_keys=False))
    command = [sys.executable, "-m", "rotorwatch_cloud.demo.tether", "edge", "run", str(config)]
    # In a session of its own, Ctrl-C reaches only the demo, which then ends the edge before its broker.
    with (
        (data_dir / "edge.log").open("wb") as log,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as edge,
    ):
        yield edge
