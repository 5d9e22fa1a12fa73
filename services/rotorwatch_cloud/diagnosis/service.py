"""The diagnosis stage."""

from collections.abc import Mapping

from rotorwatch_cloud.detection.events import open_events
from rotorwatch_cloud.diagnosis.conclusion import conclude
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.work import Changes, by_machine, mark
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import detections, diagnoses, machines


def diagnose(tx: Transaction, changes: Changes) -> Mapping[int, float]:
    """A machine has a row in `diagnoses` while there is something to conclude."""
    found = {key: open_events(state) for key, state in by_machine(tx, detections.c.body, changes).items()}
    layouts = by_machine(tx, machines.c.layout, [key for key in found if found[key]])
    rows = [
        {"machine_id": key, "body": conclusion}
        for key, layout in layouts.items()
        if (conclusion := conclude(layout, found[key]))
    ]
    sound = list(changes.keys() - {row["machine_id"] for row in rows})
    tx.db.execute(diagnoses.delete().where(dialect.among(tx.db, diagnoses.c.machine_id, sound)))
    dialect.upsert(tx.db, diagnoses, rows)
    mark(tx, "health", changes)
    return {}
