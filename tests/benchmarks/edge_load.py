"""An edge process fed over HTTP with 12-point machines at 6,000 rpm, for the edge's benchmarks."""

import shutil
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from http.client import HTTPConnection
from pathlib import Path

import httpx
import psutil

from rotorwatch.monitor.commissioning import commission
from rotorwatch.plant.schema import Machine
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
from tests.edge.agent_rig import edge_process, settings
from tests.servers.processes import free_port, listening, wait_until

POINTS = 12
CAPTURE_S = 32 * 60 / 6000
RAW_BYTES_PER_S = POINTS * 1024 * 4 / CAPTURE_S
POOL = 101
TOKEN = "benchmark-token-0123456789abcdef"


def machine(name, paired):
    bearings = [101 + index for index in range(POINTS // 2)]
    return {
        "name": name,
        "shafts": [{"rpm": 6000, "rotation": "ccw"}],
        "casings": [{"name": "compressor", "type": "compressor", "bearing_type": "tilting_pad"}],
        "points": [{"name": f"VT-{number}{axis}"} for number in bearings for axis in "XY"],
        "pairs": [{"x": f"VT-{number}X", "y": f"VT-{number}Y"} for number in bearings if paired],
    }


@cache
def pool(paired, fault=None, first_s=0):
    """Distinct captures to cycle through, with no rack status."""
    faults = [SimulatedFault(type=fault)] if fault else []
    simulated = SimulatedMachine(Machine(**machine("K-0", paired)), seed=5, faults=faults)
    return [replace(simulated.capture(first_s + 7 * index), status={}, process={}) for index in range(POOL)]


class LoadedEdge:
    def __init__(self, process, folder, port):
        self.process, self.folder = psutil.Process(process.child.pid), folder
        self._http = HTTPConnection("127.0.0.1", port, timeout=120)
        self.pushed = 0

    def push(self, body, captures):
        headers = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/octet-stream"}
        while True:
            self._http.request("POST", "/captures", body, headers)
            answer = self._http.getresponse()
            text = answer.read()
            if answer.status not in (429, 503):
                break
        assert answer.status < 300, text
        self.pushed += captures * POINTS

    def metric(self, name):
        port = (self.folder / "data" / "port").read_text()
        text = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=120).text
        return float(text.split(f"\nrotorwatch_edge_{name} ")[1].split()[0])

    def catch_up(self):
        wait_until(lambda: self.metric("readings_total") == self.pushed, interval_s=0.1)

    def cpu_s(self):
        return sum(self.process.cpu_times()[:2])

    def megabytes(self):
        return self.process.memory_info().rss / 1e6


@contextmanager
def loaded_edge(broker, *, machines=1, paired=True, name="edge-1"):
    """Commissioned from other records than those pushed, with every other setting at its default."""
    folder, port = Path(tempfile.mkdtemp(prefix="rotorwatch-bench-")), free_port()
    commission(Machine(**machine("K-0", paired)), pool(paired, first_s=-1000)).profile.save(folder / "k.json")
    names = [f"K-{index}" for index in range(machines)]
    content = settings(
        folder, name=name, broker=broker, reporting={}, outbox={},
        plant={"machines": [machine(each, paired) for each in names]},
        profiles=dict.fromkeys(names, "k.json"), sources=[{"type": "http", "port": port, "token": TOKEN}],
    )  # fmt: skip
    try:
        with edge_process(folder, content) as process:
            wait_until(lambda: listening(port) or not process.alive, timeout_s=300)
            assert process.alive, process.log.read_text()
            yield LoadedEdge(process, folder, port)
    finally:
        shutil.rmtree(folder)


def in_real_time(seconds):
    """Capture numbers, each when a machine at 6,000 rpm would finish it."""
    started = time.monotonic()
    for number in range(int(seconds / CAPTURE_S)):
        time.sleep(max(started + number * CAPTURE_S - time.monotonic(), 0))
        yield number
