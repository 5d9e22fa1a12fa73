"""Storing the starts and stops that reports carry. They are kept for good, as references for later ones."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from rotorwatch.protocol.messages import Report


def run_rows(report: Report, machine_id: int, point_ids: Mapping[str, int]) -> Iterator[dict[str, Any]]:
    """Rows of `run_parts`. Storing one twice changes nothing."""
    for part in report.runs or ():
        steps = [
            replace(step, points={str(point_ids[k]): v for k, v in step.points.items() if k in point_ids})
            for step in part.steps
            if math.isfinite(step.rpm) and 0 < step.at < report.measured_at.timestamp() + 86_400
        ]
        if steps:
            yield {
                "machine_id": machine_id,
                "began_at": part.began_at.timestamp(),
                "first_at": steps[0].at,
                "last_at": steps[-1].at,
                "first_rpm": steps[0].rpm,
                "last_rpm": steps[-1].rpm,
                "steps": steps,
            }
