"""What an operator can check at once, without an analyst. A site may put its own procedure in its place."""

from typing import get_args

import sqlalchemy as sql

from rotorwatch.monitor.reading import BEARING_FAULTS, FaultType
from rotorwatch_cloud.notifications.tables import operator_checks

_BY_FAULT: dict[FaultType, str] = {
    "oil_whirl": "Read the lube oil supply temperature and pressure, and restore them if they have moved.",
    "oil_whip": "Do not raise the speed. Read the lube oil temperature and pressure, and call the engineer.",
    "misalignment": "Read the bearing temperatures either side of the coupling, and look for a pipe support "
    "that has moved.",
    "imbalance": "Note any change of load, speed or process. A sudden step may be a lost part: keep people "
    "clear and call the engineer.",
    "surge": "Read the suction flow and the recycle valve's position against the surge line.",
    "rub": "Read the differential expansion, and the casing and seal gas temperatures. Listen at the seals.",
    "looseness": "Look for loose hold-down bolts, cracked grout, and oil weeping at the bearing housing.",
    "axial_shift": "Compare the thrust probes, and read the thrust pad temperatures.",
    **dict.fromkeys(BEARING_FAULTS, "Read the bearing's temperature, listen to it, and check its lubricant."),
    "unknown": "Compare the level with the rack's display, and note any change of load, speed or process.",
}
DEFAULT_CHECKS: dict[str, str] = {
    **{fault: _BY_FAULT[fault] for fault in get_args(FaultType)},
    "bad_signal": "Look at the channel's OK light on the rack, and ask whether anyone is working on it.",
    "silent": "Look at the rack's display, and watch the point there until its data is back.",
    "edge_offline": "Watch its machines on the rack's display until it is back.",
    "edge_problem": "Tell the instrument engineer.",
}
"""By fault type, or by condition for an alert that names no fault."""


def checks_of(db: sql.Connection, site_id: int | None) -> dict[str, str]:
    own = sql.select(*operator_checks.c["condition", "text"]).where(operator_checks.c.site_id == site_id)
    return DEFAULT_CHECKS | dict(db.execute(own).all())
