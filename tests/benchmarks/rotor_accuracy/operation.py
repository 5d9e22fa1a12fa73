"""Whole machines over time, from the signal-level simulator, through the smoother as at the edge."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np

from rotorwatch.monitor.history.history import History
from rotorwatch.plant.schema import Plant
from rotorwatch.simulation.demo_plant import DEMO_PLANT, GEARED_TRAIN
from rotorwatch.simulation.plant import Schedule, SimulatedFault, SimulatedMachine
from tests.benchmarks.rotor_accuracy.exam import Figure, at_least, percent, show

START = datetime(2026, 1, 1, tzinfo=UTC)
MINUTE, HOUR, DAY = 60, 3600, 86400
TURBINE_ON_PINION = 4762 / 10600
TRIALS = 12


def captures(simulated, times_s):
    return [simulated.capture(time_s, START + timedelta(seconds=float(time_s))) for time_s in times_s]


def commissioned(exam, simulated):
    """On the half hour before time zero."""
    return exam.monitor(
        simulated.machine, captures(simulated, np.linspace(-30 * MINUTE, -1, exam.commission))
    )


def watched(monitor, simulated, times_s):
    """The readings as they are, and smoothed."""
    readings = monitor.diagnose(captures(simulated, times_s))
    return readings, History(Plant(machines=(simulated.machine,))).update(readings)


def first_report_s(readings, fault_type=None, grade=1):
    """Of that fault, or of any."""
    reports = (
        r for r in readings if any(fault_type in (None, f.type) and f.grade >= grade for f in r.faults)
    )
    return next(((r.measured_at - START).total_seconds() for r in reports), np.inf)


def deep_surge(exam):
    """Three cycles at 0.5 Hz, timed from the start of the first to a smoothed surge of grade 3 or more."""
    whole = DEMO_PLANT.machine("K-401")
    radial = whole.model_copy(update={"points": tuple(p for p in whole.points if p.acts_as == "radial")})
    for name, machine, interval_s, target in (
        ("records back to back", whole, 0.25, 5),
        ("records back to back, no axial probe", radial, 0.25, 5),
        ("a record a second", whole, 1.0, None),
    ):
        delays = []
        for seed in exam.machine_seeds(TRIALS):
            rng = np.random.default_rng(seed)
            onset = 20 + rng.uniform(0, 2)
            surge = SimulatedFault(
                type="surge", cycle_hz=0.5, start_s=onset, end_s=onset + 6, size=rng.uniform(0.5, 1.2)
            )
            simulated = SimulatedMachine(machine, seed=seed, faults=[surge])
            _, smoothed = watched(commissioned(exam, simulated), simulated, np.arange(0, 40, interval_s))
            delays.append(first_report_s(smoothed, "surge", grade=3) - onset)
        in_time = sum(-interval_s <= delay <= 5 for delay in delays)
        result = f"{in_time} of {len(delays)} within 5 s; slowest {max(delays):.1f} s"
        yield Figure(
            f"deep surge, {name}", "synthetic", result, *(("all", in_time == len(delays)) if target else ())
        )


def geared_train(exam):
    """The turbine goes out of balance, and its 1X grows on the pinion's probes until it equals theirs."""
    pinion = {p.name for p in GEARED_TRAIN.points if p.casing == "compressor" and p.acts_as == "radial"}
    said = {name: Counter() for name in ("profile", "no profile", "gearing not declared", "real whirl")}
    lone = GEARED_TRAIN.model_copy(
        update={
            "shafts": tuple(
                shaft.model_copy(
                    update={"driven_by": None, "ratio": None, "rpm": GEARED_TRAIN.rated_rpm(shaft)}
                )
                for shaft in GEARED_TRAIN.shafts[1:]
            ),
            "casings": GEARED_TRAIN.casings[2:],
            "points": tuple(p for p in GEARED_TRAIN.points if p.name in pinion),
            "pairs": tuple(pair for pair in GEARED_TRAIN.pairs if pair.x in pinion),
        }
    )
    for seed in exam.machine_seeds(TRIALS):
        unbalance = SimulatedFault(type="imbalance", casing="turbine", ramp_s=60, size=1.0)
        coming_through = SimulatedFault(
            type="unknown", casing="compressor", order=TURBINE_ON_PINION, ramp_s=60, size=1.0
        )
        simulated = SimulatedMachine(GEARED_TRAIN, seed=seed, faults=[unbalance, coming_through])
        whirl = SimulatedFault(type="oil_whirl", casing="compressor", order=0.39, size=0.3)
        whirling = SimulatedMachine(GEARED_TRAIN, seed=seed, faults=[whirl])
        learned, seen = captures(simulated, range(-exam.commission, 0)), captures(simulated, range(60))
        monitor = exam.monitor(GEARED_TRAIN, learned)
        readings = {
            "profile": monitor.diagnose(seen),
            "no profile": exam.monitor(GEARED_TRAIN).diagnose(seen),
            "real whirl": monitor.diagnose(captures(whirling, range(60))),
        }
        for capture in learned + seen:
            capture.waveforms, capture.status = [w for w in capture.waveforms if w.point in pinion], {}
        readings["gearing not declared"] = exam.monitor(lone, learned).diagnose(seen)
        for name, some in readings.items():
            said[name].update(any(f.type == "oil_whirl" for f in r.faults) for r in some if r.point in pinion)

    def count(name):
        return f"{said[name][True]} of {said[name].total()}"

    undeclared = f"{count('gearing not declared')} if the gearing is not declared"
    for name, baseline in (("profile", undeclared), ("no profile", "")):
        yield Figure(
            f"turbine's 1X on the pinion called whirl, {name}",
            "synthetic",
            count(name),
            "none",
            not said[name][True],
            baseline,
        )
    yield at_least(
        "whirl at 0.39X beside that line named",
        "synthetic",
        said["real whirl"][True] / said["real whirl"].total(),
    )


def _size_at(simulated, sound, readings, time_s):
    """The fault over 1X, on the probe where that is largest. `sound` is the same machine without it."""
    if time_s == np.inf:
        return np.inf
    one_x = {r.point: r.one_x for r in readings if r.measured_at == START + timedelta(seconds=time_s)}
    twins = zip(simulated.capture(time_s).waveforms, sound.capture(time_s).waveforms, strict=True)
    return max(
        8**0.5 * np.std(w.samples - healthy.samples) / one_x[w.point].amplitude for w, healthy in twins
    )


def growing_whirl(exam):
    """Whirl grows by a tenth of 1X every 100 records, up to three tenths."""
    seeds = exam.machine_seeds(TRIALS)
    for name, machine in (
        ("geared train", GEARED_TRAIN),
        ("ungeared compressor", DEMO_PLANT.machine("K-301")),
    ):
        rows = []
        for seed, order in zip(seeds, np.linspace(0.35, 0.49, len(seeds)), strict=True):
            whirl = SimulatedFault(
                type="oil_whirl", casing="compressor", location="drive end", order=order, ramp_s=300, size=0.3
            )
            simulated, sound = (
                SimulatedMachine(machine, seed=seed, faults=faults) for faults in ([whirl], [])
            )
            readings, smoothed = watched(commissioned(exam, simulated), simulated, range(300))
            times_s = first_report_s(smoothed, "oil_whirl"), first_report_s(smoothed)
            rows.append((order, *(_size_at(simulated, sound, readings, time_s) for time_s in times_s)))
        show(
            f"Growing whirl on the {name} (synthetic)",
            ["order", "size when named whirl", "size when any fault is reported"],
            [(f"{order:.3f}", *map(_size, sizes)) for order, *sizes in rows],
        )
        for what, sizes in zip(("named", "any fault is reported"), np.array(rows).T[1:], strict=True):
            result = f"median {_size(np.median(sizes))}, worst {_size(sizes.max())}"
            yield Figure(
                f"growing whirl's size when {what}, {name}",
                "synthetic",
                result,
                "under 15 % of 1X",
                sizes.max() < 0.15,
            )


def _size(share):
    return percent(share) if share < np.inf else "never"


def run_up(exam):
    """Five minutes from slow roll to rated speed. A fault is there from 40 % of the way until 90 %."""
    machine = DEMO_PLANT.machine("K-301")
    schedule = Schedule(speed=((0, 1), (600, 0.04), (1200, 0.04), (1500, 1)))
    for fault_type in ("oil_whirl", "rub", None):
        outcomes = []
        for seed in exam.machine_seeds(TRIALS):
            faults = [SimulatedFault(type=fault_type, start_s=1320, end_s=1470)] if fault_type else []
            simulated = SimulatedMachine(machine, seed=seed, faults=faults, schedule=schedule)
            _, smoothed = watched(commissioned(exam, simulated), simulated, range(1100, 1560, 3))
            reported = first_report_s(smoothed, fault_type) < 1470
            outcomes.append(reported if fault_type else not any(r.faults for r in smoothed))
        name = f"{fault_type} reported during a run-up" if fault_type else "healthy run-up raises no fault"
        yield Figure(name, "synthetic", f"{sum(outcomes)} of {len(outcomes)}", "all", all(outcomes))


def _operation(rng, days):
    """A day of trials over the speed and load range, then new set points every few hours, and stops."""

    def start(at_s):
        return [(at_s, 0), (at_s + 2 * MINUTE, 0.05), (at_s + 45 * MINUTE, 0.05), (at_s + 65 * MINUTE, 1)]

    speed, load = start(HOUR), [(0, 0.85)]
    for hour, fraction in zip(range(4, 24, 4), (0.96, 0.92, 0.88, 1.04, 1.0), strict=True):
        speed += [(hour * HOUR, speed[-1][1]), (hour * HOUR + 10 * MINUTE, fraction)]
        load += [(hour * HOUR - 2 * HOUR, 0.65), (hour * HOUR, 1.0)]
    time_s, next_stop_s = DAY, 3 * DAY
    while (time_s := max(time_s, speed[-1][0]) + rng.uniform(1, 9) * HOUR) < (days + 1) * DAY:
        load.append((time_s, rng.uniform(0.6, 1.05)))
        speed.append((time_s, speed[-1][1]))
        if time_s > next_stop_s:
            speed += [
                (time_s + 8 * MINUTE, 0.3),
                (time_s + 25 * MINUTE, 0),
                *start(time_s + rng.uniform(2, 12) * HOUR),
            ]
            next_stop_s = time_s + rng.uniform(4, 8) * DAY
        elif rng.random() < 0.5:
            speed.append((time_s + rng.uniform(2, 20) * MINUTE, rng.uniform(0.88, 1.04)))
    return Schedule(speed=speed, load=load)


def healthy_month(exam):
    """A capture a minute from the 12-probe train. Any smoothed fault counts, whether or not it would page."""
    schedule = _operation(np.random.default_rng(exam.seed), exam.days)
    simulated = SimulatedMachine(GEARED_TRAIN, seed=exam.seed, schedule=schedule)
    learned = {
        "a day of trials": range(0, DAY, MINUTE),
        "half an hour at one speed": range(DAY - 30 * MINUTE, DAY, 30),
    }
    monitors = {
        name: exam.monitor(GEARED_TRAIN, captures(simulated, times)) for name, times in learned.items()
    }
    smoothers = {name: History(Plant(machines=(GEARED_TRAIN,))) for name in learned}
    states, faults, raw = ({name: Counter() for name in learned} for _ in range(3))
    for hour_s in range(DAY, DAY + round(exam.days * DAY), HOUR):
        seen = captures(simulated, range(hour_s, hour_s + HOUR, MINUTE))
        for name, monitor in monitors.items():
            readings = monitor.diagnose(seen)
            raw[name].update(reading.state for reading in readings)
            for reading in smoothers[name].update(readings):
                states[name][
                    reading.state if reading.state != "healthy" else f"healthy ({reading.basis})"
                ] += 1
                causes = [reading.reason] if reading.reason else [fault.type for fault in reading.faults]
                faults[name].update(f"{cause} on {reading.point}" for cause in causes)
    stops = sum(a > 0 and b == 0 for (_, a), (_, b) in zip(schedule.speed, schedule.speed[1:], strict=False))

    def listed(counts):
        return ", ".join(f"{name} {count}" for name, count in counts.most_common(6))

    rows = [[name, listed(states[name]), listed(faults[name])] for name in learned]
    show(
        f"{exam.days:g} healthy days with {stops} stops (synthetic)",
        ["commissioned on", "smoothed readings", "false ones"],
        rows,
    )
    for name in learned:
        wrong = states[name]["fault"] + states[name]["bad_signal"]
        result, unsmoothed = f"{wrong} of {states[name].total()}", f"{raw[name]['fault']} unsmoothed"
        yield Figure(
            f"false readings in {exam.days:g} days, commissioned on {name}",
            "synthetic",
            result,
            "none",
            not wrong,
            unsmoothed,
        )
