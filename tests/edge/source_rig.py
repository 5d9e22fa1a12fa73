"""Runs one source as the agent would, without the rest of the agent."""

import threading
from datetime import UTC

from rotorwatch_edge.intake.queue import Intake
from rotorwatch_edge.intake.rack_status import RackStatus
from rotorwatch_edge.sources import source_module
from rotorwatch_edge.sources.feed import Feed
from rotorwatch_edge.supervisor import Supervisor


class SourceRig:
    """`with SourceRig(plant, {"type": ...}, tmp_path) as rig:` fills `rig.captures` and `rig.marks`.

    Give a second rig the first one's `marks` to restart. With `draining` cleared, the agent is behind.
    """

    def __init__(self, plant, settings, folder, *, marks=None, time_zone=UTC, max_bytes=16_000_000):
        model = source_module(settings["type"]).Settings
        self.settings = model.model_validate(settings, context={"folder": folder})
        self.settings.check(plant)
        self.captures, self.marks = [], dict(marks or {})
        self.intake, self.rack = Intake(max_bytes), RackStatus(plant)
        self.feed = Feed(
            settings["type"], plant, intake=self.intake, rack=self.rack,
            time_zone=time_zone, marks=marks, stale_after_s=self.settings.stale_after_s,
        )  # fmt: skip
        self.supervisor = Supervisor(self.settings, self.feed)
        self.draining = threading.Event()
        self.draining.set()
        self._drain = threading.Thread(target=self._collect, daemon=True)

    def __enter__(self):
        self._drain.start()
        self.supervisor.start()
        return self

    def __exit__(self, *_):
        self.feed.stopping.set()
        self.intake.close()
        self.draining.set()
        self.supervisor.join(30)
        self._drain.join(30)

    def _collect(self):
        while self.draining.wait() and (not self.feed.stopping.is_set() or self.intake.bytes):
            for batch in self.intake.take(0.05):
                self.captures.extend(batch.captures)
                self.marks = {k: v for k, v in {**self.marks, **batch.marks}.items() if v is not None}
                if batch.durable:
                    batch.durable.set()
