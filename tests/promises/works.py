"""A plant on one clock: the edge's pipeline, the cloud's stages and a webhook, with no broker or thread."""

from datetime import UTC

import numpy as np

from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from rotorwatch_cloud.baselines.commands import desired_states
from rotorwatch_edge.config import EdgeConfig
from rotorwatch_edge.diagnosis.pipeline import Pipeline
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.host.notices import Notices
from rotorwatch_edge.intake.queue import SourceBatch
from rotorwatch_edge.sources.source_time import SourceTime
from tests.cloud.notifications.steps import add_route, notify
from tests.cloud.rig import Edge, utc
from tests.edge.agent_rig import settings

ALERT, DANGER = 60, 85
_ANGLE = 2 * np.pi * np.arange(1024) / 32


def compressor(name="K", points=("X", "Y"), **more):
    limits = {"alert": ALERT, "danger": DANGER}
    return {
        "name": name,
        "shafts": [{"rpm": 6000}],
        "casings": [{"name": "compressor", "type": "compressor", "bearing_type": "plain"}],
        "points": [{"name": point, "limits": limits} for point in points],
        **more,
    }


def record(rng, at, machine="K", points=("X", "Y"), *, pp=24.0, whirl_pp=0.0, rpm=6000.0, **flaw):
    """`pp` is the size of 1X. A flaw is `clip`, `spike`, `flat`, `no_key` or `gap_v`."""
    waveforms = []
    for point in points:
        x = pp / 2 * np.cos(_ANGLE - 0.7) + 1.5 * np.cos(2 * _ANGLE) * bool(rpm) + rng.normal(0, 0.2, 1024)
        x += whirl_pp / 2 * np.cos(0.44 * _ANGLE + rng.uniform(0, 6))
        x[500] += flaw.get("spike", 0)
        x = np.clip(x, -flaw.get("clip", np.inf), flaw.get("clip", np.inf)) * (not flaw.get("flat"))
        sampling = (None, None, 3200.0) if flaw.get("no_key") else (rpm, 32)
        waveforms.append(Waveform(point, x.astype(np.float32), "um", *sampling))
    status = {point: ChannelStatus(gap_v=flaw["gap_v"]) for point in points} if "gap_v" in flaw else {}
    return Capture(machine, waveforms, utc(at), status)


class Works:
    """Everything is at its defaults, except that a baseline takes 12 records. It is the edge's outbox too."""

    durable = True

    def __init__(self, rig, folder, webhook):
        self.rig, self.folder, self._webhook = rig, folder, webhook
        self.rng, self.source_clock_s = np.random.default_rng(0), 0.0
        self.machine, self.sent, self._waiting = compressor(), [], []
        add_route(rig, webhook.url())
        self.restart()

    def restart(self, machine=None):
        self.machine = machine or self.machine
        self.rig.now += 0.01
        learning = {"records": 12, "duration_s": 300, "warm_up_s": 0}
        content = settings(self.folder, plant={"machines": [self.machine]}, commissioning=learning)
        self.config = EdgeConfig.model_validate(content | {"reporting": {}})
        self.config.data_dir.mkdir(parents=True, exist_ok=True)
        self.notices, self._source_time = Notices(), SourceTime(UTC, lambda: 60.0)
        clock = Clock(wall=self._tick, monotonic=lambda: self.rig.now)
        self.pipeline = Pipeline(self.config, self, clock, self.notices)
        self.exchange()

    def hand_over(self, edge):
        """Another edge, with no data of its own, starts on the same machine."""
        self.rig.edge, self.folder = Edge(edge), self.folder / edge
        self.restart()

    def _tick(self):
        self.rig.now += 1e-4
        return self.rig.now

    def declare(self, manifest, now):
        self._waiting.append(manifest)

    def add(self, reports, marks, now):
        self._waiting += reports
        self.sent += reports

    def tend(self, now):
        pass

    def exchange(self):
        """The outbox goes up, decisions come down, and what is due is sent to the webhook."""
        for _ in range(2):
            waiting, self._waiting = self._waiting, []
            if waiting:
                self.rig.send(self.rig.edge.status(self.rig.now), *waiting)
            with self.rig.cloud.read() as db:
                desired = desired_states(db).get(self.rig.edge.name)
            if desired:
                self.pipeline.follow(desired)
                self.pipeline.step([])
            if not self._waiting:
                break
        notify(self.rig)

    def feed(self, capture):
        self._source_time.stamp([capture], utc(self.rig.now))
        self.pipeline.step([SourceBatch("simulator", [capture], {})])
        if self._waiting:
            self.exchange()
        return capture

    def run(self, count, every_s=30.0, **shape):
        """Returns the last capture."""
        points = [point["name"] for point in self.machine["points"]]
        for _ in range(count):
            self.rig.now += every_s
            at = self.rig.now + self.source_clock_s
            capture = self.feed(record(self.rng, at, self.machine["name"], points, **shape))
        return capture

    def learn(self):
        self.run(14)
        assert self.pipeline.diagnosis.baselines[self.machine["name"]].profile
        return self

    def verdicts(self):
        return [self.pipeline.shown(*key).verdict for key in self.pipeline.reporter.tallies]

    def fault_alerts(self):
        return [alert for alert in self.rig.alerts() if alert.condition == "fault"]

    @property
    def told(self):
        """The titles of the messages that arrived."""
        return [message["title"] for message in self._webhook.received]
