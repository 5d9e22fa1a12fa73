"""The agent in a thread or a process, its pipeline alone, and the cloud's side of the protocol."""

import sys
import threading
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime

import yaml

from rotorwatch.protocol.broker import BrokerSettings
from rotorwatch.protocol.client import MqttClient
from rotorwatch.protocol.messages import Receipt, Status, pack, unpack
from rotorwatch.protocol.topics import Topic, every_edge, parse_topic
from rotorwatch.simulation.plant import SimulatedFault, SimulatedMachine
from rotorwatch_edge.agent import Agent
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.delivery.outbox import Outbox
from rotorwatch_edge.diagnosis.pipeline import Pipeline
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import SourceBatch
from tests.edge.examples import MACHINE, at, decoded
from tests.servers.processes import Process, free_port, wait_until


def settings(folder, url=None, **overrides):
    """A quick edge on the two-probe example machine. Without `url`, its broker is down."""
    return {
        "name": "edge-1",
        "time_zone": "UTC",
        "data_dir": str(folder / "data"),
        "broker": {"url": url or f"mqtt://127.0.0.1:{free_port()}", "protocol": "5"},
        "plant": {"machines": [MACHINE]},
        "sources": [{"type": "simulator", "interval_s": 0.05}],
        "reporting": {"summary_interval_s": 0.2},
        "outbox": {"resend_after_s": 0.3},
        **overrides,
    }


def write_config(folder, content):
    path = folder / "edge.yaml"
    path.write_text(yaml.safe_dump(content))
    return path


def edge_process(folder, content, *options, start=("-m", "rotorwatch")):
    return Process([sys.executable, *start, "edge", "run", write_config(folder, content), *options])


@contextmanager
def running(agent):
    stop = threading.Event()
    with agent:
        thread = threading.Thread(target=agent.run, args=(stop,))
        thread.start()
        try:
            yield agent
        finally:
            stop.set()
            thread.join()


def running_agent(content):
    return running(Agent(EdgeConfig.model_validate(content)))


class Receiver:
    """Stores and receipts as ingest does. `receipting` False loses the receipts."""

    def __init__(self, broker, *, receipting=True):
        self.client = MqttClient(
            BrokerSettings(**({"url": broker} if isinstance(broker, str) else broker)),
            client_id="receiver",
            subscriptions=[every_edge("reports"), every_edge("status")],
        )
        self.receipting, self.epoch, self.refuses = receipting, "first", lambda message: None
        self.stored, self.arrivals, self.statuses, self.texts = {}, Counter(), [], []
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._serve)

    def __enter__(self):
        self.client.__enter__()
        wait_until(lambda: self.client.connected)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.client.__exit__()

    def of_kind(self, *kinds):
        return [message for message in list(self.stored.values()) if message.kind in kinds]

    @property
    def reports(self):
        return self.of_kind("change", "summary")

    def counted(self, point="X"):
        return sum(r.count for report in self.reports for r in report.readings if r.point == point)

    def _serve(self):
        while not self._stop.is_set():
            for delivery in self.client.receive(timeout_s=0.05):
                edge, channel = parse_topic(delivery.topic)
                self.texts.append(unpack(delivery.payload))
                receipt = Receipt(epoch=self.epoch, sent_at=datetime.now(UTC))
                if channel == "status":
                    self.statuses.append(Status.model_validate_json(self.texts[-1]))
                elif reason := self.refuses(message := decoded(delivery.payload)):
                    receipt = Receipt(epoch=self.epoch, rejected=[{"id": message.id, "reason": reason}])
                else:
                    self.stored.setdefault(message.id, message)
                    self.arrivals[message.id] += 1
                    receipt.stored = (message.id,)
                if self.receipting:
                    self.client.publish(str(Topic(edge, "receipts")), pack(receipt))


class PipelineRig:
    """Simulated seconds through the real pipeline and outbox, with no threads and no broker."""

    def __init__(self, folder, **overrides):
        self.folder, self.second, self.outbox = folder, 0, None
        self.overrides = {
            "reporting": {"summary_interval_s": 10, "recovery_hold_s": 5},
            "commissioning": {"records": 15, "duration_s": 30, "warm_up_s": 20},
        }
        self.restart(**overrides)

    def restart(self, **overrides):
        """As after `kill -9`: nothing is flushed."""
        if self.outbox:
            self.outbox.close()
        self.overrides |= overrides
        self.config = EdgeConfig.model_validate(settings(self.folder, **self.overrides))
        self.config.data_dir.mkdir(exist_ok=True)
        self.notices = Notices()
        self.outbox = Outbox(self.config.data_dir / "outbox.sqlite", self.config.outbox, self.notices)
        clock = Clock(wall=lambda: at(self.second).timestamp(), monotonic=lambda: self.second)
        self.pipeline = Pipeline(self.config, self.outbox, clock, self.notices)
        self.baseline = self.pipeline.diagnosis.baselines["K-1"]

    def captures(self, seconds, fault=None, **options):
        faults = [SimulatedFault(type=fault)] if fault else []
        machine = SimulatedMachine(self.config.plant.machines[0], seed=1, faults=faults, **options)
        self.second += seconds
        return [machine.capture(t, at(t)) for t in range(self.second - seconds, self.second)]

    def feed(self, captures, marks=None):
        self.pipeline.step([SourceBatch("simulator", captures, marks or {})])

    def run(self, seconds, fault=None, **options):
        self.feed(self.captures(seconds, fault, **options))

    def messages(self, *kinds):
        messages = (decoded(payload) for _, payload in self.outbox.next_to_send(100_000, ()))
        return [message for message in messages if message.kind in kinds]

    def verdict(self, point="X"):
        return self.pipeline.shown("K-1", point).peek()
