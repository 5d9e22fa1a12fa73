"""Inputs whose verdicts are pinned, so that a change to the diagnosis path shows what else it changed.

After a change that is meant, `python -m tests.monitor.pinned` writes `pinned.json` anew: review its diff.
"""

import json
from datetime import UTC, datetime, timedelta
from itertools import groupby
from pathlib import Path

from rotorwatch.monitor.commissioning import commission
from rotorwatch.monitor.history.history import History
from rotorwatch.monitor.monitor import Monitor
from rotorwatch.plant.schema import Machine, Plant, Point
from rotorwatch.signals.waveform import Capture
from rotorwatch.simulation.demo_plant import DEMO_PLANT
from rotorwatch.simulation.plant import Schedule, SimulatedFault, SimulatedMachine
from rotorwatch_training.experiments.rotor.recordings import POINT, RIGS, read_rig
from tests.conftest import RECORDINGS
from tests.monitor.bearing import cases

FILE = Path(__file__).with_suffix(".json")
START = datetime(2026, 1, 1, tzinfo=UTC)
STOP_AND_START = Schedule(speed=((0, 1), (10, 1), (25, 0.05), (28, 0), (33, 0), (55, 1)))
ROTOR_FAULTS = "oil_whirl oil_whip misalignment imbalance surge rub looseness unknown axial_shift"


def _watched(name, fault=None, schedule=None, *, commissioned=True):
    machine = DEMO_PLANT.machine(name)
    faults = [SimulatedFault(start_s=5, ramp_s=40, **fault)] if fault else []
    simulated = SimulatedMachine(machine, seed=5, faults=faults, schedule=schedule)
    healthy, later = (
        [simulated.capture(t, START + timedelta(seconds=t)) for t in times]
        for times in (range(-600, 0, 30), range(60))
    )
    plant = Plant(machines=(machine,))
    monitor = Monitor(plant, {name: commission(machine, healthy).profile} if commissioned else None)
    readings = monitor.diagnose(later)
    return sorted(readings, key=lambda r: r.point) + sorted(
        History(plant).update(readings), key=lambda r: r.point
    )


def simulated():
    """Each case's readings, point by point: as they come, and then over time."""
    for kind in ROTOR_FAULTS.split():
        yield kind, _watched("K-301", {"type": kind, "size": 1.5})
    yield "geared", _watched("K-101", {"type": "imbalance", "casing": "turbine"})
    yield "bearing", _watched("M-601", {"type": "outer_race", "size": 8})
    yield "no profile", _watched("K-301", {"type": "oil_whirl"}, commissioned=False)
    yield "stop and start", _watched("K-301", schedule=STOP_AND_START)
    yield "rub in a start", _watched("K-301", {"type": "rub"}, STOP_AND_START)


def recorded(data):
    for folder, (name, unit) in RIGS.items():
        labelled = read_rig(data / folder, unit)
        machine = Machine(name=name, points=(Point(name=POINT, unit=unit),))
        healthy = [Capture(name, [waveform]) for waveform in labelled["healthy"][:15]]
        monitor = Monitor(Plant(machines=(machine,)), {name: commission(machine, healthy).profile})
        yield folder, monitor.diagnose(Capture(name, [w]) for some in labelled.values() for w in some)
    for folder, bearing in cases.CWRU_BEARINGS.items():
        healthy, records = cases.cwru(data / folder)
        yield folder, cases.monitor(bearing, healthy).diagnose(cases.captures(r.waveform for r in records))
    failing = [record.waveform for record in cases.ims(data)[0]]
    monitor = cases.monitor(cases.IMS_BEARING, failing[: cases.IMS_FIRST_DAY])
    yield "ims_run_to_failure", monitor.diagnose(cases.captures(failing))


def verdicts(readings):
    return [" ".join(f"{f.type}:{f.grade}" for f in r.faults) or r.reason or r.state for r in readings]


def pinned(name):
    runs = (run.split(" x") for run in json.loads(FILE.read_text())[name].split(", "))
    return [verdict for verdict, count in runs for _ in range(int(count))]


if __name__ == "__main__":
    in_runs = {
        name: ", ".join(f"{verdict} x{len(list(run))}" for verdict, run in groupby(verdicts(readings)))
        for name, readings in (*simulated(), *recorded(RECORDINGS))
    }
    FILE.write_text(json.dumps(in_runs, indent=1) + "\n")
