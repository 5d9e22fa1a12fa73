"""The health index and the time to the next limit over the IMS run to failure (real data).

A real edge diagnoses the recording; its reports then reach the cloud one by one, as they would have.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np

from rotorwatch.protocol.messages import STORED, Manifest, unpack
from rotorwatch_cloud.store import schema
from tests.cloud.rig import HOUR, Rig
from tests.conftest import RECORDINGS
from tests.end_to_end import ims
from tests.end_to_end.stack import Stack
from tests.servers.processes import Mosquitto, Postgres, Redis


def edge_messages(folder):
    with Postgres() as postgres, Mosquitto() as mosquitto, Redis() as redis:  # noqa: SIM117
        with Stack(postgres, mosquitto, redis, ["ingest api"]) as stack:
            edge = stack.edge(folder, "--until-done", **ims.edge_config(RECORDINGS, folder)).start(wait=False)
            assert edge.child.wait() == 0, edge.log.read_text()
    with closing(sqlite3.connect(folder / "data" / "outbox.sqlite")) as outbox:
        return [
            STORED.validate_json(unpack(payload))
            for (payload,) in outbox.execute("SELECT payload FROM messages")
        ]


def main():
    if not RECORDINGS.is_dir():
        print("Skipped: measured recordings not found; set ROTORWATCH_DATA.")
        return
    history = {}
    with tempfile.TemporaryDirectory() as folder, Rig(data_dir=folder) as rig:
        messages = edge_messages(Path(folder))
        rig.send(*(message for message in messages if isinstance(message, Manifest)))
        for report in sorted(
            (m for m in messages if not isinstance(m, Manifest)), key=lambda m: m.measured_at
        ):
            rig.now = report.measured_at.timestamp()
            rig.send(report)
            history[rig.now] = rig.health
        levels = [(r.measured_at, r.level) for r in rig.rows(schema.readings) if r.level]
        alerts, pages = [(a.condition, a.fault) for a in rig.alerts()], rig.pages()

    start, end = min(history), max(history)
    print("| hours before the end | index | grade | conclusion |\n| --- | --- | --- | --- |")
    for hours in (144, 120, 96, 72, 60, 48, 36, 24, 12, 6, 2):
        health = history[max(at for at in history if at <= end - hours * HOUR)]
        fault = health["conclusion"]["fault"] if health["conclusion"] else "none"
        print(f"| {hours} | {health['index']:.0f} | {health['grade']} | {fault} |")
    print(f"\n{(end - start) / HOUR:.0f} hours; alerts {alerts}; pages {pages}\n")

    outcomes = {"alert": [], "danger": []}
    for at, health in history.items():
        if outlook := health["trend"] and health["trend"]["time_to_limit"]:
            made_at = health["trend"]["at"]
            crossing = min(time for time, level in levels if level >= outlook["value"])
            if crossing > at:
                held = outlook["earliest_s"] <= crossing - made_at <= (outlook["latest_s"] or np.inf)
                late_s = made_at + outlook["expected_s"] - crossing
                outcomes[outlook["limit"]].append(((crossing - at) / HOUR, late_s / HOUR, held))
    print("| limit | forecasts | median time left, h | median error, h (+ is late) | interval held |")
    print("| --- | --- | --- | --- | --- |")
    for limit, rows in outcomes.items():
        if rows:
            left, error, held = np.array(rows).T
            figures = f"{np.median(left):.0f} | {np.median(error):+.0f} | {held.mean():.0%}"
            print(f"| {limit} | {len(rows)} | {figures} |")


if __name__ == "__main__":
    main()
