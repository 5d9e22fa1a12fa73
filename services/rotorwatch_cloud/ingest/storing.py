"""Storing a batch of arrivals: manifests, then reports, then dead letters for the rest."""

import hashlib
import logging
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql

from rotorwatch.protocol.messages import MAX_PACKET_BYTES, Manifest, Report
from rotorwatch_cloud.ingest.decoding import Arrival, decode, plausible
from rotorwatch_cloud.ingest.manifests import follow_reports, store_manifest
from rotorwatch_cloud.ingest.reports import MANIFEST_LOST_S, Stored, store_reports
from rotorwatch_cloud.ingest.statuses import hear_edges
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.runtime.work import NO_NEW_REPORTS, mark, mark_hours
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import hour_of
from rotorwatch_cloud.store.schema import dead_letters, edges, manifests

log = logging.getLogger(__name__)

DEAD_LETTER_BYTES = 64_000_000
"""Kept for one edge, oldest out first: about a month of one machine's reports."""
_ROW_BYTES = 1000
_REPLAY_BATCH = 200


def store_arrivals(cloud: Cloud, arrivals: Sequence[Arrival], replacing: Sequence[int] = ()) -> None:
    """When this returns, each arrival is committed: stored, or with its `problem` as a dead letter.

    `replacing` gives, arrival for arrival, the dead letters that are being replayed.
    """
    with cloud.write() as tx:  # apart, so that replicas do not hold each other's edges while they insert
        edge_ids = hear_edges(tx, {arrival.edge: arrival.received_at for arrival in arrivals})
        if wrong := {edge_ids[arrival.edge] for arrival in arrivals if _wrong_clock(arrival)}:
            tx.db.execute(edges.update().where(edges.c.id.in_(wrong)).values(clock_wrong_at=tx.now))
    before = [(arrival.problem, arrival.waits_for) for arrival in arrivals]
    try:
        with cloud.write() as tx:
            _store(tx, arrivals, edge_ids, replacing)
    except dialect.UNAVAILABLE:
        raise
    except Exception as error:
        for arrival, outcome in zip(arrivals, before, strict=True):
            arrival.problem, arrival.waits_for = outcome
        if len(arrivals) > 1:
            half = len(arrivals) // 2
            store_arrivals(cloud, arrivals[:half], replacing[:half])
            store_arrivals(cloud, arrivals[half:], replacing[half:])
        elif arrivals[0].message is None:
            raise
        else:
            log.exception("a message from %s could not be stored", arrivals[0].edge)
            arrivals[0].message, arrivals[0].problem = None, f"could not be stored: {type(error).__name__}"
            store_arrivals(cloud, arrivals, replacing)


def _wrong_clock(arrival: Arrival) -> bool:
    message = arrival.message
    return isinstance(message, Report) and not plausible(message.measured_at.timestamp(), arrival.received_at)


def _store(
    tx: Transaction, arrivals: Sequence[Arrival], edge_ids: dict[str, int], replacing: Sequence[int]
) -> None:
    if replacing:
        tx.db.execute(dead_letters.delete().where(dead_letters.c.id.in_(replacing)))
    changes: dict[int, float] = {}
    new: list[Stored] = []
    for arrival in sorted(arrivals, key=lambda arrival: arrival.edge):
        if isinstance(arrival.message, Manifest):
            described = store_manifest(tx, edge_ids[arrival.edge], arrival.message, arrival.received_at)
            changes |= dict.fromkeys(described, NO_NEW_REPORTS)
    if reports := [(arrival, arrival.message) for arrival in arrivals if isinstance(arrival.message, Report)]:
        changes |= dict.fromkeys(follow_reports(tx, reports, edge_ids), NO_NEW_REPORTS)
        new = store_reports(tx, reports, edge_ids)
    if failed := [arrival for arrival in arrivals if arrival.problem]:
        _bury(tx, failed, edge_ids)
    routine = {each.machine_id for each in new} - {e.machine_id for e in new if e.is_change} - changes.keys()
    mark(tx, "detection", changes | {each.machine_id: each.at for each in reversed(new)}, routine)
    # Under the locks that `mark` took.
    mark_hours(tx, "detection", {(each.machine_id, hour_of(each.at)) for each in new})


def _bury(tx: Transaction, arrivals: Sequence[Arrival], edge_ids: dict[str, int]) -> None:
    rows = []
    for arrival in arrivals:
        arrival.problem = "".join(c if c.isprintable() else "?" for c in (arrival.problem or "")[:300])
        rows.append(
            {
                "edge_id": edge_ids[arrival.edge],
                "digest": hashlib.sha256(arrival.payload).hexdigest(),
                "message_id": arrival.id and str(arrival.id),
                "received_at": arrival.received_at,
                "reason": arrival.problem,
                "waits_for": arrival.waits_for,
                "payload": arrival.payload[:MAX_PACKET_BYTES],
            }
        )
    dialect.upsert(tx.db, dead_letters, rows, key=("edge_id", "digest"), update=False)


def trim_dead_letters(tx: Transaction) -> None:
    """Reports that wait for a manifest were receipted as stored, so they are never trimmed."""
    size = sql.func.length(dead_letters.c.payload) + _ROW_BYTES
    newer_bytes = sql.func.sum(size).over(
        partition_by=dead_letters.c.edge_id, order_by=dead_letters.c.id.desc()
    )
    held = (
        sql.select(dead_letters.c.id, newer_bytes.label("bytes"))
        .where(dead_letters.c.waits_for.is_(None))
        .subquery()
    )
    excess = sql.select(held.c.id).where(held.c.bytes > DEAD_LETTER_BYTES)
    tx.db.execute(dead_letters.delete().where(dead_letters.c.id.in_(excess)))


def replay(cloud: Cloud, *which: Any) -> tuple[int, int]:
    """Try the dead letters that match again. Returns how many were stored, and how many failed anew."""
    with cloud.read() as db:
        ids = db.scalars(sql.select(dead_letters.c.id).where(*which).order_by(dead_letters.c.id)).all()
    outcomes: list[bool] = []
    for start in range(0, len(ids), _REPLAY_BATCH):
        batch = dead_letters.c.id.in_(ids[start : start + _REPLAY_BATCH])
        with cloud.read() as db:
            query = sql.select(dead_letters, edges.c.name).join(edges, edges.c.id == dead_letters.c.edge_id)
            rows = db.execute(query.where(batch)).all()
        if arrivals := [decode(row.name, row.payload, row.received_at) for row in rows]:
            store_arrivals(cloud, arrivals, [row.id for row in rows])
            outcomes += [arrival.problem is None for arrival in arrivals]
    return sum(outcomes), len(outcomes) - sum(outcomes)


def release_waiting(cloud: Cloud) -> None:
    """Store the reports whose manifest has since arrived, through this replica or another, or is lost."""
    arrived = sql.exists().where(
        manifests.c.edge_id == dead_letters.c.edge_id, manifests.c.version == dead_letters.c.waits_for
    )
    described = sql.exists().where(edges.c.id == dead_letters.c.edge_id, edges.c.manifest.is_not(None))
    lost = described & (dead_letters.c.received_at < cloud.clock() - MANIFEST_LOST_S - 1)
    replay(cloud, dead_letters.c.waits_for.is_not(None), arrived | lost)
