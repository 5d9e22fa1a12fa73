"""A compressor whose motion is known exactly, watched by the edge's pipeline and the cloud on one clock."""

from functools import partial

import numpy as np

from rotorwatch.signals.units import PROBE_V_PER_UM
from rotorwatch.signals.waveform import Capture, ChannelStatus, Waveform
from rotorwatch_edge.diagnosis.pipeline import Pipeline
from rotorwatch_edge.host.clock import Clock
from rotorwatch_edge.snapshot_settings import SnapshotSettings
from tests.cloud.rig import Edge, utc
from tests.promises.works import Works, compressor

RATED, CRITICAL, DAMPING = 6000.0, 2400.0, 0.12
ECCENTRICITY_PP, RUNOUT_PP, LIFT_UM = 12.0, 5.0 * np.exp(1j), 60.0


def response(rpm):
    """A Jeffcott rotor's 1X, peak-to-peak. Its angle is the lag."""
    ratio = rpm / CRITICAL
    return ECCENTRICITY_PP * ratio**2 / (1 - ratio**2 - 2j * DAMPING * ratio)


def capture(rng, at, rpm=RATED, lines=(), one_x=1.0, revolutions=32):
    """Forward circles: 1X and `lines`, each (order, peak-to-peak). The journal rises with speed."""
    angle = 2 * np.pi * np.arange(32 * revolutions) / 32
    path = one_x * np.conj(response(rpm)) / 2 * np.exp(1j * angle)
    for order, pp in lines:
        path = path + pp / 2 * np.exp(1j * (order * angle + rng.uniform(0, 6)))
    waveforms, status = [], {}
    for point, quarter in (("X", 1), ("Y", -1j)):
        runout = np.conj(RUNOUT_PP) / 2 * np.exp(1j * angle)
        samples = ((path + runout) * quarter).real * bool(rpm) + rng.normal(0, 0.1, len(angle))
        sampling = (rpm, 32) if rpm else (0.0, None, 1280.0)
        waveforms.append(Waveform(point, samples.astype(np.float32), "um", *sampling))
        status[point] = ChannelStatus(gap_v=-10 + LIFT_UM * rpm / RATED * 0.5**0.5 * PROBE_V_PER_UM)
    return Capture("K", waveforms, utc(at), status, {"load_percent": 80 * rpm / RATED})


class Watched(Works):
    def __init__(self, rig, folder, webhook, url=None, ca_file=None, **machine):
        """With `url` the edge shares snapshots."""
        super().__init__(rig, folder, webhook)
        shafts = [{"rpm": RATED, "rotation": "ccw", "first_critical_rpm": 2200}]
        self.restart(compressor(shafts=shafts, pairs=[{"x": "X", "y": "Y"}]) | machine)
        if url:
            config = self.config.model_copy(update={"snapshots": SnapshotSettings(url=url, ca_file=ca_file)})
            self.pipeline = Pipeline(
                config, self, Clock(wall=self._tick, monotonic=lambda: rig.now), self.notices
            )
        said = {"upload_key": self.pipeline.sharing.key, "recordings": "/data/recordings"}
        rig.edge.status = partial(Edge.status, rig.edge, **said)
        rig.now += 1
        rig.send(rig.edge.status(rig.now))
        self.exchange()

    def run(self, count, every_s=30.0, **shape):
        for _ in range(count):
            self.rig.now += every_s
            self.feed(capture(self.rng, self.rig.now, **shape))

    def sweep(self, start, end, steps=100, **shape):
        for rpm in np.linspace(start, end, steps + 1)[1:]:
            self.run(1, 1.0, rpm=float(rpm), **shape)
        self.run(2, 40.0, rpm=end, **shape)

    def faults(self):
        return {fault.type for verdict in self.verdicts() for fault in verdict.faults}
