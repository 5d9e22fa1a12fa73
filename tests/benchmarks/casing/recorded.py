"""The rows that real recordings give. A record's verdict is `Monitor`'s alone, with no history."""

import json
import subprocess
import sys
import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import yaml

from rotorwatch import Plant, commission
from rotorwatch.formats.packed import pack
from rotorwatch.signals.waveform import Capture
from rotorwatch.verdicts.catalogue import ANY_BEARING_FAULT, BEARING_FAULTS
from tests.benchmarks.casing.rows import Row, share
from tests.benchmarks.casing.third_octaves import ThirdOctaves
from tests.monitor.bearing.cases import RACES, captures, verdict
from tests.monitor.casing import recordings
from tests.monitor.casing.machines import START

OF_THE_ROTOR = ("imbalance", "misalignment", "looseness", "rub", "oil_whirl", "oil_whip", "surge")
NO_FAULT = ("healthy", "stopped", "transient", "bad_signal")


def judged(trials):
    """For each record: its trial, its label, our verdict, and whether the third octaves see a change."""
    found = []
    for trial in trials:
        rival = ThirdOctaves(trial.learned)
        for (label, waveform), reading in zip(trial.tested, trial.readings(), strict=True):
            found.append((trial.name, label, verdict(reading), rival(waveform)))
    return found


def seen(name, records, least=None, most=None):
    ours, theirs = [said not in NO_FAULT for _, _, said, _ in records], [rival for *_, rival in records]
    return share(name, ours, theirs, least=least, most=most)


def rows(data):
    stator, gear, pump, uestc, cwru, ims, rig, starts, femto = (
        judged(getattr(recordings, name)(data))
        for name in (
            "stator",
            "field_gear",
            "pump",
            "uestc",
            "cwru",
            "ims",
            "shaft_rig",
            "starts_and_stops",
            "femto",
        )
    )
    healthy = [record for record in stator + pump + uestc + cwru + ims + rig if record[1] == "healthy"]
    yield seen("Healthy records called a fault", healthy, most=0.005)
    yield seen("Starts and stops called a fault", starts, most=0.03)
    shorts = [record for record in stator if record[1] == "electrical"]
    yield seen("Stator short seen", shorts, least=0.95)
    yield share("and called `electrical`", [said == "electrical" for _, _, said, _ in shorts])
    yield share("Field gear called `gear`", [said == "gear" for _, _, said, _ in gear], [gear[0][3]], least=1)
    for speed, least in (("1000", 0.75), ("700", None)):
        throttled = [record for record in pump if record[0].startswith(speed) and record[1] != "healthy"]
        yield seen(f"Cavitation at {speed} rpm seen", throttled, least=least)
        worst = [record for record in throttled if record[1].endswith(("75", "100"))]
        yield seen("its two worst severities", worst, least=least and 0.95)
        yield share("called `cavitation`", [said == "cavitation" for _, _, said, _ in throttled])
    yield from bearings(
        uestc, cwru, judged(recordings.uestc(data, False)), judged(recordings.cwru(data, False))
    )
    yield seen(
        "FEMTO: first 40 % of life flagged", [record for record in femto if record[1] == "early"], most=0.05
    )
    warnings = [warning_minutes(trial) for trial in recordings.femto(data)]
    minutes = ", ".join("none" if each is None else f"{each:.0f}" for each in warnings)
    yield Row(
        "FEMTO: minutes from the last alert's opening to the end", minutes, "", "all", None not in warnings
    )


def bearings(uestc, cwru, *blind):
    def faults(records):
        return [record for record in records if record[1] != "healthy"]

    yield seen("UESTC and CWRU faults seen", faults(uestc + cwru))
    for name, records, least in (
        ("Races named with geometry", uestc + cwru, 0.9),
        ("CWRU's alone", cwru, None),
    ):
        yield share(name, [said == label for _, label, said, _ in records if label in RACES], least=least)
    for name, records in zip(("UESTC", "CWRU"), blind, strict=True):
        called = [said in ANY_BEARING_FAULT for _, _, said, _ in faults(records)]
        yield share(f"{name} called a bearing fault without", called, least=0.8)
    everything = faults(uestc + cwru + blind[0] + blind[1])
    yield share(
        "A rotor fault first, with or without",
        [said in OF_THE_ROTOR for _, _, said, _ in everything],
        most=0.03,
    )
    balls = [said == label for _, label, said, _ in cwru if label == "rolling_element"]
    yield share("CWRU balls named", balls, least=9 / 24)
    yield share(
        "CWRU wrong parts",
        [said in BEARING_FAULTS and said != label for _, label, said, _ in faults(cwru)],
        most=5 / 97,
    )


def warning_minutes(trial):
    """Through `rotorwatch backtest`, at a record a minute: of the alert that stands at the end."""
    times = [START + timedelta(minutes=row) for row in range(len(trial.tested))]
    life = [Capture("M", [waveform], at) for at, (_, waveform) in zip(times, trial.tested, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        plant, profile, archive = (Path(folder, name) for name in ("plant.yaml", "profile.json", "life.rwc"))
        plant.write_text(
            yaml.safe_dump(Plant(machines=(trial.machine,)).model_dump(mode="json", exclude_defaults=True))
        )
        commission(trial.machine, captures(trial.learned)).profile.save(profile)
        archive.write_bytes(pack(life))
        command = ["backtest", archive, "--plant", plant, "--profile", profile, "--json"]
        done = subprocess.run([sys.executable, "-m", "rotorwatch", *command], check=True, capture_output=True)
    alerts = [alert for alert in map(json.loads, done.stdout.splitlines()) if alert["condition"] == "fault"]
    opened = [datetime.fromisoformat(alert["opened_at"]) for alert in alerts if not alert["ended_at"]]
    return (times[-1] - min(opened)).total_seconds() / 60 if opened else None
