"""The rows that simulated machines give.
A third of each kind run at variable speed, told only their rated one."""

from collections import defaultdict

import numpy as np

from rotorwatch.monitor.history.history import History
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT
from tests.benchmarks.casing.rows import Row, share
from tests.benchmarks.casing.third_octaves import ThirdOctaves
from tests.monitor.bearing.cases import verdict
from tests.monitor.casing.machines import FAULTS, KINDS, OF_ANY, SIZES, Rig

EVERY_S, HOLD_S, YEAR_S = 600, 300, 365 * 86400
TRIES = 2


def alerts(rig, monitor, captures):
    """The confirmed faults with which each new episode opens, as an edge would report them."""
    history, opened, standing = History(rig.plant, hold_s=HOLD_S), [], False
    for capture in captures:
        (held,) = history.hold(history.update(monitor.diagnose([capture])), capture.measured_at.timestamp())
        confirmed = [fault.type for fault in held.faults if fault.type not in held.tentative]
        opened += confirmed[:1] * (not standing)
        standing = bool(confirmed) or (standing and bool(held.faults))
    return opened


def rows(machines, seed, days):
    named, rivalled, undeclared, doubled, speeds, starts, false_alerts = (
        defaultdict(list),
        defaultdict(list),
        [],
        [],
        [],
        [],
        0,
    )
    for kind in KINDS:
        for number in range(seed, seed + machines):
            rig, bare = (Rig(kind, number, variable=number % 3 == 0, declared=each) for each in (True, False))
            healthy = rig.healthy()
            monitor, told_nothing = rig.monitor(healthy), bare.monitor(healthy)
            rival = ThirdOctaves([capture.waveforms[0] for capture in healthy])
            for fault in ("healthy", *FAULTS[kind], *OF_ANY):
                for time_s in 1e5 * np.arange(1, TRIES + 1):
                    capture = rig.capture(time_s, **({fault: SIZES[fault][0]} if fault in SIZES else {}))
                    (reading,) = monitor.diagnose([capture])
                    said = verdict(reading)
                    named[fault].append(
                        said == fault or (fault == "bearing_defect" and said in ANY_BEARING_FAULT)
                    )
                    rivalled[fault].append(rival(capture.waveforms[0]))
                    speeds.append(abs(reading.rpm / rig.rpm - 1) > 0.01)
                    if fault in FAULTS[kind]:
                        undeclared.append(verdict(told_nothing.diagnose([capture])[0]))
            start = [rig.capture(0, speed=speed, sweep=0.1) for speed in np.arange(0.2, 1.01, 0.1)]
            starts += [bool(reading.faults) for reading in monitor.diagnose(start)]
            staying = (rig.capture(EVERY_S * step, misalignment=2) for step in range(36))
            doubled.append("misalignment" in alerts(rig, monitor, staying))
            false_alerts += len(
                alerts(rig, monitor, (rig.capture(t) for t in np.arange(0, days * 86400, EVERY_S)))
            )
    for fault, (_, size) in SIZES.items():
        yield share(f"`{fault}` named: {size}", named[fault], rivalled[fault], least=0.9)
    yield share("2X doubles and stays: found in 6 hours", doubled, least=0.9)
    yield share("With nothing declared: seen", [said != "healthy" for said in undeclared])
    yield share("and called misalignment", [said == "misalignment" for said in undeclared], most=0.001)
    yield share("Speed over 1 % wrong", speeds, most=0.02)
    yield share("A start called a fault", starts, most=0.03)
    yield share(
        "Healthy records not called so",
        [not each for each in named["healthy"]],
        rivalled["healthy"],
        most=0.005,
    )
    years = len(KINDS) * machines * days * 86400 / YEAR_S
    yield Row(
        "Alerts on healthy machines",
        f"{false_alerts} in {years:.2f} machine-years",
        "",
        "under 1 a year",
        false_alerts < years,
    )
