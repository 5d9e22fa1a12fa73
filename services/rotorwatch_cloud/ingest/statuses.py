"""What is known of each edge's link, and of the cloud's own link to the broker."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sql

from rotorwatch.protocol.messages import Status
from rotorwatch_cloud.detection.edges import DEAF_AFTER_S, MISSED_HEARTBEATS, status_problems
from rotorwatch_cloud.ingest.clock_steps import restart_timers
from rotorwatch_cloud.runtime.cloud import Transaction
from rotorwatch_cloud.runtime.uptime import STEP_S, watch_clock
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import bindings, edges, installation, machines

_INSTANCES_REMEMBERED = 4
_LONGEST_HEARTBEAT_S = 86_400.0


def hear_edges(tx: Transaction, heard_at: Mapping[str, float]) -> dict[str, int]:
    """Note that these edges spoke, and return their ids. Their rows stay locked, taken in name order."""
    rows = [
        {"name": name, "heard_at": at, "online": True, "link_changed_at": at, "heartbeat_s": 60.0}
        for name, at in sorted(heard_at.items())
    ]

    found = dialect.upsert(tx.db, edges, rows, key=("name",), update=_heard, returning=("name", "id"))
    return {row.name: row.id for row in found}


def _heard(new: Any) -> dict[str, Any]:
    back = new.heard_at - edges.c.heard_at > MISSED_HEARTBEATS * edges.c.heartbeat_s
    return {
        "heard_at": sql.case((new.heard_at > edges.c.heard_at, new.heard_at), else_=edges.c.heard_at),
        "link_changed_at": sql.case((back, new.heard_at), else_=edges.c.link_changed_at),
    }


def store_statuses(tx: Transaction, statuses: Sequence[tuple[str, Status]]) -> None:
    """Every replica gets every status, and retained ones again when it reconnects, so repeats are void."""
    names = sorted({name for name, _ in statuses})
    known = sql.select(edges.c.name).where(dialect.among(tx.db, edges.c.name, names))
    first_heard = set(names) - set(tx.db.scalars(known))
    hear_edges(tx, {name: tx.now if name in first_heard else 0.0 for name in names})
    query = sql.select(edges).where(dialect.among(tx.db, edges.c.name, names))
    before = {row.name: row._asdict() for row in tx.db.execute(query)}
    after = dict(before)
    for name, status in statuses:
        after[name] = after[name] | _changes(after[name], status, tx.now)
    changed = [edge for name, edge in after.items() if edge != before[name]]
    dialect.upsert(tx.db, edges, changed)
    tx.updates.update(
        ("edge", edge["id"]) for edge in changed if _headline(edge) != _headline(before[edge["name"]])
    )
    for edge in changed:
        if before[edge["name"]]["retired"] and not edge["retired"]:
            _reinstate_machines(tx, edge)
    if relinked := [edge["id"] for edge in changed if edge["online"] != before[edge["name"]]["online"]]:
        watched = tx.db.scalars(
            sql.select(machines.c.id).where(dialect.among(tx.db, machines.c.edge_id, relinked))
        )
        tx.updates.update(("machine", machine_id) for machine_id in watched)


def _reinstate_machines(tx: Transaction, edge: Mapping[str, Any]) -> None:
    declared = sql.select(bindings.c.machine_id).where(
        bindings.c.edge_id == edge["id"], bindings.c.version == edge["manifest"]
    )
    tx.db.execute(
        machines.update()
        .where(machines.c.edge_id == edge["id"], machines.c.id.in_(declared))
        .values(retired=False)
    )


def _headline(edge: Mapping[str, Any]) -> object:
    status = edge["status"] or {}
    return edge["online"], status.get("instance"), status.get("problems"), edge["cloned_at"]


def _changes(edge: Mapping[str, Any], status: Status, now: float) -> dict[str, Any]:
    instance, last = str(status.instance), edge["status"]
    superseded = last is not None and last["instance"] != instance
    seen: dict[str, float] = dict(edge["instances"] or {})
    if not status.online:
        # The will of a process that has already been replaced says nothing about its successor.
        ignore = not edge["online"] or (superseded and instance in seen)
        return {} if ignore else {"online": False, "link_changed_at": now}

    sent_at = status.sent_at.timestamp() if status.sent_at else now
    if edge["online"] and (seen.get(instance) == sent_at or (superseded and seen.get(instance, 0) > sent_at)):
        return {}
    returned = superseded and sent_at > seen.pop(instance, sent_at)
    seen[instance] = sent_at
    content = status.model_dump(mode="json")
    content["problems"] = [problem[:500] for problem in status.problems[:20]]
    unbroken = edge["online"] and now - edge["heard_at"] <= MISSED_HEARTBEATS * edge["heartbeat_s"]
    return {
        "online": True,
        "retired": False,
        "heard_at": now,
        "link_changed_at": edge["link_changed_at"] if unbroken else now,
        "heartbeat_s": min(status.heartbeat_s, _LONGEST_HEARTBEAT_S),
        "status": content,
        "instances": dict(list(seen.items())[-_INSTANCES_REMEMBERED:]),
        "cloned_at": now if returned else edge["cloned_at"],
        "troubled_since": (edge["troubled_since"] or now) if status_problems(content) else None,
    }


def note_listening(tx: Transaction) -> None:
    """Silence counts only while some replica listens, so an outage here is not blamed on the edges."""
    watch_clock(tx)
    since, until = tx.db.execute(sql.select(*installation.c["listening_since", "listening_until"])).one()
    if until > tx.now + STEP_S:
        restart_timers(tx, until - tx.now)
    if not -STEP_S <= tx.now - until <= DEAF_AFTER_S:
        since = tx.now
    tx.db.execute(installation.update().values(listening_since=since, listening_until=tx.now))
