"""Recording a decision about a machine's baseline."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from rotorwatch.config import Strict
from rotorwatch_cloud.accounts import Caller
from rotorwatch_cloud.api.alert_actions import Words
from rotorwatch_cloud.baselines.comparison import Baseline, baseline_of
from rotorwatch_cloud.baselines.decisions import Action, current_intent, record, restart_trend
from rotorwatch_cloud.runtime.cloud import Cloud, Transaction
from rotorwatch_cloud.store import dialect


class Remark(Strict):
    comment: Words | None = None


Change = Callable[[Transaction, Baseline, datetime], dict[str, Any]]
"""From how things stand and the time, to the fields of the intent that change."""


def decide(
    cloud: Cloud, machine_id: int, caller: Caller, action: Action, body: Remark | None, change: Change
) -> Baseline:
    with cloud.write() as tx:
        dialect.lock(tx.db, "plant")
        before, now = current_intent(tx.db, machine_id), datetime.fromtimestamp(tx.now, UTC)
        # Replicas' clocks may differ, and an edge ignores a decision that seems older than its last.
        decided_at = max(now, (before.decided_at or now) + timedelta(microseconds=1))
        baseline = baseline_of(tx.db, machine_id)
        # Any other decision settles a proposal, or outdates it.
        intent = before.model_copy(
            update={"proposal": None, "decided_at": decided_at} | change(tx, baseline, now)
        )
        in_use = next((profile.id for profile in baseline.profiles if profile.status == "active"), None)
        proposal = intent.proposal and intent.proposal.model_dump(mode="json", exclude={"at", "refusal"})
        detail = {
            "in_use": before.profile if baseline.pending and before.profile else in_use,
            "proposal": proposal,
        }
        record(tx, machine_id, action, intent, caller.name, body.comment if body else None, detail)
        restart_trend(tx, machine_id)
        return baseline_of(tx.db, machine_id)
