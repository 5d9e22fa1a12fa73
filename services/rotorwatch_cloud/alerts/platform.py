"""Alerts about the monitoring itself: edges, and the cloud's own ingest and workers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Condition, Key, minute_of
from rotorwatch_cloud.alerts.ledger import Ledger, may_matter
from rotorwatch_cloud.detection.edges import DEAF_AFTER_S, TROUBLE_MEMORY_S, is_dead, link, problems, recent
from rotorwatch_cloud.detection.events import SILENT
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.runtime.work import SET_ASIDE_AFTER_FAILURES
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import alerts, dead_letters, edges, health, installation, machines, work

EDGE_OFFLINE, EDGE_PROBLEM = "edge_offline", "edge_problem"
INGEST_DOWN, WORK_SET_ASIDE = "ingest_down", "work_set_aside"
CONDITIONS = (EDGE_OFFLINE, EDGE_PROBLEM, SILENT, INGEST_DOWN, WORK_SET_ASIDE)
_NAMED_IN_A_TITLE = 3
BLIND_GRADE = 2
EDGE_SITE = (
    sql.select(sql.func.min(machines.c.site_id))
    .where(machines.c.edge_id == edges.c.id)
    .scalar_subquery()
    .label("site_id")
)
"""A column for a query of `edges`: the site that an edge's alerts belong to."""


def alert_platform(cloud: Cloud, started_at: float) -> None:
    """`started_at` is when this service started: ingest may only just be starting too."""
    with cloud.write() as tx:
        dialect.lock(tx.db, "platform alerts")
        listener = tx.db.execute(sql.select(installation)).one()
        listening = tx.now - listener.listening_until <= DEAF_AFTER_S
        conditions, held = list(_set_aside(tx)), set()
        if not listening:
            held.add(Key("cloud", 0, INGEST_DOWN))
            if tx.now - max(listener.listening_until, started_at) > DEAF_AFTER_S + tx.settings.edge_grace_s:
                advice = (
                    "No machine is watched. Check ingest and the broker; edges keep their reports meanwhile."
                )
                title = "The cloud is not receiving reports"
                conditions.append(
                    _condition(tx, Key("cloud", 0, INGEST_DOWN), title, 3, listener.listening_until, advice)
                )

        refused, silent = _refused(tx), _machines(tx, health.c.silent_since.is_not(None))
        for edge in tx.db.execute(sql.select(edges, EDGE_SITE).where(~edges.c.retired)):
            if listening and link(edge, tx.now, tx.settings) == "online":
                conditions += _troubles(tx, edge, refused.get(edge.id))
                conditions += _failed_sources(tx, edge, silent[edge.id])
                continue
            held |= {Key("edge", edge.id, name) for name in (EDGE_OFFLINE, EDGE_PROBLEM, SILENT)}
            if listening and is_dead(edge, listener.listening_since, tx.now, tx.settings):
                names = [row.name for row in _machines(tx, machines.c.edge_id == edge.id)[edge.id]]
                advice = f"Check its power and network. {_not_watched(names)}"
                key, title = Key("edge", edge.id, EDGE_OFFLINE), f"Edge {edge.name} is not reporting"
                offline = _condition(tx, key, title, BLIND_GRADE, edge.heard_at, advice, edge)
                conditions.append(replace(offline, detail=offline.detail | {"machines": names}))

        ledger = Ledger(
            tx,
            alerts.c.subject.in_(("edge", "cloud")),
            alerts.c.condition.in_(CONDITIONS),
            may_matter(tx.now - tx.settings.reopen_within_s),
        )
        ledger.reconcile(conditions, held)
        ledger.save()


def _condition(
    tx: Transaction, key: Key, title: str, grade: int, onset_at: float, advice: str, edge: Any = None
) -> Condition:
    return Condition(
        key=key,
        title=title,
        grade=grade,
        onset_at=onset_at or tx.now,
        last_seen_at=max(onset_at, minute_of(tx.now)),
        detail={"advice": advice},
        blind=key.condition in (EDGE_OFFLINE, SILENT, INGEST_DOWN),
        edge_id=edge and edge.id,
        site_id=edge and edge.site_id,
    )


def _refused(tx: Transaction) -> dict[int, str]:
    """The latest reason for each edge that has recent dead letters. A short wait for a manifest is normal."""
    rejected = dead_letters.c.waits_for.is_(None) & (dead_letters.c.received_at > tx.now - TROUBLE_MEMORY_S)
    overdue = dead_letters.c.waits_for.is_not(None) & (
        dead_letters.c.received_at < tx.now - tx.settings.silent_after_s
    )
    latest = (
        sql.select(sql.func.max(dead_letters.c.id)).where(rejected | overdue).group_by(dead_letters.c.edge_id)
    )
    query = sql.select(dead_letters.c.edge_id, dead_letters.c.reason).where(dead_letters.c.id.in_(latest))
    return dict(tx.db.execute(query).all())


def _machines(tx: Transaction, *where: Any) -> defaultdict[int, list[Any]]:
    """Those that are not retired, by edge."""
    query = sql.select(*machines.c["id", "name", "edge_id"], health.c.silent_since).where(
        ~machines.c.retired, *where
    )
    found: defaultdict[int, list[Any]] = defaultdict(list)
    for row in tx.db.execute(
        query.outerjoin(health, health.c.machine_id == machines.c.id).order_by(machines.c.name)
    ):
        found[row.edge_id].append(row)
    return found


def _not_watched(names: Sequence[str]) -> str:
    return f"Not watched: {', '.join(names)}." if names else "No machine has gone silent for it yet."


def _failures(edge: Any) -> Sequence[str]:
    return [problem[:500] for problem in (edge.status or {}).get("failed_sources", ())]


def _has_lasted(tx: Transaction, edge: Any) -> bool:
    return edge.troubled_since is not None and tx.now - edge.troubled_since >= tx.settings.edge_grace_s


def _failed_sources(tx: Transaction, edge: Any, silent: Sequence[Any]) -> Iterator[Condition]:
    """One alert, from a source's first failure to all the machines that go silent for it."""
    if not (silent or (_failures(edge) and _has_lasted(tx, edge))):
        return
    names = [row.name for row in silent]
    more = f" and {len(names) - _NAMED_IN_A_TITLE} more" if names[_NAMED_IN_A_TITLE:] else ""
    title = (
        f"No data from {', '.join(names[:_NAMED_IN_A_TITLE])}{more}"
        if names
        else f"A source of edge {edge.name} has failed"
    )
    advice = " ".join(
        [
            f"Edge {edge.name} is running: check its source and the link to the rack.",
            *_failures(edge),
            _not_watched(names),
        ]
    )
    onset_at = min((row.silent_since for row in silent), default=edge.troubled_since)
    condition = _condition(
        tx, Key("edge", edge.id, SILENT), title, BLIND_GRADE if silent else 1, onset_at, advice, edge
    )
    machine_id = silent[0].id if len(silent) == 1 else None
    yield replace(
        condition, names=names, machine_id=machine_id, detail=condition.detail | {"machines": names}
    )


def _troubles(tx: Transaction, edge: Any, refusal: str | None) -> Iterator[Condition]:
    found = [problem for problem in problems(edge, tx.now) if problem not in _failures(edge)]
    if refusal:
        found.append(f"Its reports are set aside as dead letters: {refusal}.")
    loses_data = bool(refusal) or recent(edge.cloned_at, tx.now)
    if found and (_has_lasted(tx, edge) or loses_data or recent(edge.clock_wrong_at, tx.now)):
        key, title = Key("edge", edge.id, EDGE_PROBLEM), f"Edge {edge.name} needs attention"
        onset_at = edge.troubled_since or tx.now
        yield _condition(tx, key, title, BLIND_GRADE if loses_data else 1, onset_at, " ".join(found), edge)


def _set_aside(tx: Transaction) -> Iterator[Condition]:
    query = (
        sql.select(machines.c.name, work.c.stage, work.c.error)
        .join(machines, machines.c.id == work.c.machine_id)
        .where(work.c.failures >= SET_ASIDE_AFTER_FAILURES)
        .order_by(machines.c.name)
    )
    if stuck := tx.db.execute(query).all():
        causes = " ".join(f"{name}, in {stage}: {error}." for name, stage, error in stuck[:5])
        advice = f"Their reports are kept and retried, but raise no alerts meanwhile. {causes}"
        title = f"The cloud cannot process {stuck[0].name}" + (
            f" and {len(stuck) - 1} more" if stuck[1:] else ""
        )
        yield _condition(tx, Key("cloud", 0, WORK_SET_ASIDE), title, BLIND_GRADE, tx.now, advice)
