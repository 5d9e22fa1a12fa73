"""Storing a batch of letters: manifests, then reports, then dead letters for the rest."""

import hashlib
import logging
from collections.abc import Sequence
from typing import Any

import sqlalchemy as sql

from rotorwatch.protocol.messages import MAX_PACKET_BYTES, Manifest, Report
from rotorwatch_cloud.cloud import Cloud, Transaction
from rotorwatch_cloud.ingest.decoding import Letter, decode, plausible
from rotorwatch_cloud.ingest.manifests import store_manifest
from rotorwatch_cloud.ingest.reports import store_reports
from rotorwatch_cloud.ingest.statuses import hear_edges
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import dead_letters, edges, manifests
from rotorwatch_cloud.store.work import NO_NEW_REPORTS, mark

log = logging.getLogger(__name__)

DEAD_LETTER_BYTES = 64_000_000
"""Kept for one edge, oldest out first: about a month of one machine's reports."""
_ROW_BYTES = 1000
_REPLAY_BATCH = 200


def store_letters(cloud: Cloud, letters: Sequence[Letter], replacing: Sequence[int] = ()) -> None:
    """When this returns, each letter is committed: stored, or with its `problem` as a dead letter.

    `replacing` gives, letter for letter, the dead letters that are being replayed.
    """
    with cloud.write() as tx:  # apart, so that replicas do not hold each other's edges while they insert
        edge_ids = hear_edges(tx, {letter.edge: letter.received_at for letter in letters})
        if wrong := {edge_ids[letter.edge] for letter in letters if _wrong_clock(letter)}:
            tx.db.execute(edges.update().where(edges.c.id.in_(wrong)).values(clock_wrong_at=tx.now))
    before = [(letter.problem, letter.waits_for) for letter in letters]
    try:
        with cloud.write() as tx:
            _store(tx, letters, edge_ids, replacing)
    except dialect.UNAVAILABLE:
        raise
    except Exception as error:
        for letter, outcome in zip(letters, before, strict=True):
            letter.problem, letter.waits_for = outcome
        if len(letters) > 1:
            half = len(letters) // 2
            store_letters(cloud, letters[:half], replacing[:half])
            store_letters(cloud, letters[half:], replacing[half:])
        elif letters[0].message is None:
            raise
        else:
            log.exception("a message from %s could not be stored", letters[0].edge)
            letters[0].message, letters[0].problem = None, f"could not be stored: {type(error).__name__}"
            store_letters(cloud, letters, replacing)


def _wrong_clock(letter: Letter) -> bool:
    message = letter.message
    return isinstance(message, Report) and not plausible(message.measured_at.timestamp(), letter.received_at)


def _store(
    tx: Transaction, letters: Sequence[Letter], edge_ids: dict[str, int], replacing: Sequence[int]
) -> None:
    if replacing:
        tx.db.execute(dead_letters.delete().where(dead_letters.c.id.in_(replacing)))
    changes: dict[int, float] = {}
    for letter in sorted(letters, key=lambda letter: letter.edge):
        if isinstance(letter.message, Manifest):
            described = store_manifest(tx, edge_ids[letter.edge], letter.message, letter.received_at)
            changes |= dict.fromkeys(described, NO_NEW_REPORTS)
    if reports := [(letter, letter.message) for letter in letters if isinstance(letter.message, Report)]:
        changes |= store_reports(tx, reports, edge_ids)
    if failed := [letter for letter in letters if letter.problem]:
        _bury(tx, failed, edge_ids)
    mark(tx, "detection", changes)


def _bury(tx: Transaction, letters: Sequence[Letter], edge_ids: dict[str, int]) -> None:
    rows = []
    for letter in letters:
        letter.problem = "".join(c if c.isprintable() else "?" for c in (letter.problem or "")[:300])
        rows.append(
            {
                "edge_id": edge_ids[letter.edge],
                "digest": hashlib.sha256(letter.payload).hexdigest(),
                "message_id": letter.id and str(letter.id),
                "received_at": letter.received_at,
                "reason": letter.problem,
                "waits_for": letter.waits_for,
                "payload": letter.payload[:MAX_PACKET_BYTES],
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
        if letters := [decode(row.name, row.payload, row.received_at) for row in rows]:
            store_letters(cloud, letters, [row.id for row in rows])
            outcomes += [letter.problem is None for letter in letters]
    return sum(outcomes), len(outcomes) - sum(outcomes)


def release_waiting(cloud: Cloud) -> None:
    """Store the reports whose manifest has since arrived, through this replica or another."""
    arrived = sql.exists().where(
        manifests.c.edge_id == dead_letters.c.edge_id, manifests.c.version == dead_letters.c.waits_for
    )
    replay(cloud, dead_letters.c.waits_for.is_not(None), arrived)
