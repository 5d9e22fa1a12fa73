"""What an operator can check at once, without an analyst. A site may put its own procedure in its place."""

import sqlalchemy as sql

from rotorwatch.verdicts.catalogue import FAULTS
from rotorwatch_cloud.notifications.tables import operator_checks

DEFAULT_CHECKS: dict[str, str] = {
    **{fault: kind.check for fault, kind in FAULTS.items()},
    "bad_signal": "Look at the channel's OK light on the rack, and ask whether anyone is working on it.",
    "silent": "Look at the rack's display, and watch the point there until its data is back.",
    "edge_offline": "Watch its machines on the rack's display until it is back.",
    "edge_problem": "Tell the instrument engineer.",
}
"""By fault type, or by condition for an alert that names no fault."""


def checks_of(db: sql.Connection, site_id: int | None) -> dict[str, str]:
    own = sql.select(*operator_checks.c["condition", "text"]).where(operator_checks.c.site_id == site_id)
    return DEFAULT_CHECKS | dict(db.execute(own).all())
