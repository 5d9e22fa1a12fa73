"""An alert before a certificate runs out. It follows those in use, so only installing a renewal ends it."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sql

from rotorwatch_cloud.alerts.alert import Condition, Key, minute_of
from rotorwatch_cloud.alerts.ledger import Ledger, may_matter
from rotorwatch_cloud.alerts.platform import EDGE_SITE
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.hours import DAY_S
from rotorwatch_cloud.store.schema import alerts, certificates, edges

CERTIFICATE_EXPIRING = "certificate_expiring"
DAYS_LEFT_BY_GRADE = {1: 45, 2: 14, 3: 3}
"""A visit to a remote site takes weeks to arrange. Each step alarms anew."""


def note_certificates(cloud: Cloud, expiries: Mapping[str, datetime | None]) -> None:
    """What a service has loaded, by what it is for. None is one that it does not use."""
    rows = [{"name": name, "expires_at": at and at.timestamp()} for name, at in sorted(expiries.items())]
    with cloud.write() as tx:
        dialect.upsert(tx.db, certificates, rows)


def alert_expiries(cloud: Cloud) -> None:
    fleet = sql.select(*edges.c["id", "name", "status"], EDGE_SITE)
    with cloud.write() as tx:
        dialect.lock(tx.db, "certificate alerts")
        conditions: list[Condition] = []
        own = sql.select(certificates).where(certificates.c.expires_at.is_not(None))
        if first := tx.db.execute(own.order_by(certificates.c.expires_at)).first():
            advice = "Renew it and restart the service. For the shipped stack, `make up` does both."
            conditions += _expiring(tx.now, first.name, first.expires_at, advice)
        for edge in tx.db.execute(fleet.where(~edges.c.retired)):
            if expiry := (edge.status or {}).get("certificate_expires_at"):
                advice = f"Run `rotorwatch deploy renew {edge.name}`, and restart the edge with its bundle."
                expires_at = datetime.fromisoformat(expiry).timestamp()
                conditions += _expiring(tx.now, f"edge {edge.name}", expires_at, advice, edge)
        recent = may_matter(tx.now - tx.settings.reopen_within_s)
        ledger = Ledger(tx, alerts.c.condition == CERTIFICATE_EXPIRING, recent)
        ledger.reconcile(conditions)
        ledger.save()


def _expiring(
    now: float, owner: str, expires_at: float, advice: str, edge: Any = None
) -> Iterator[Condition]:
    if grades := [grade for grade, days in DAYS_LEFT_BY_GRADE.items() if expires_at - now < days * DAY_S]:
        date = datetime.fromtimestamp(max(expires_at, 0), UTC)
        yield Condition(
            key=Key("edge" if edge else "cloud", edge.id if edge else 0, CERTIFICATE_EXPIRING),
            title=f"The certificate of {owner} {'expires' if expires_at > now else 'expired'} on {date:%F}",
            grade=max(grades),
            onset_at=minute_of(now),
            last_seen_at=minute_of(now),
            detail={"advice": advice},
            edge_id=edge and edge.id,
            site_id=edge and edge.site_id,
        )
