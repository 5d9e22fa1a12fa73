"""The health index over the IMS run to failure (real data).

A real edge diagnoses the recording; its reports then reach the cloud one by one, as they would have.
"""

import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from rotorwatch.protocol.messages import STORED, Manifest, unpack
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
        alerts, pages = [(a.condition, a.fault) for a in rig.alerts()], rig.pages()

    start, end = min(history), max(history)
    print("| hours before the end | index | grade | conclusion |\n| --- | --- | --- | --- |")
    for hours in (144, 120, 96, 72, 60, 48, 36, 24, 12, 6, 2):
        health = history[max(at for at in history if at <= end - hours * HOUR)]
        fault = health["conclusion"]["fault"] if health["conclusion"] else "none"
        print(f"| {hours} | {health['index']:.0f} | {health['grade']} | {fault} |")
    print(f"\n{(end - start) / HOUR:.0f} hours; alerts {alerts}; pages {pages}")


if __name__ == "__main__":
    main()
