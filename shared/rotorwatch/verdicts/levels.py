"""A point's limits and baseline in a few numbers, which may leave the edge."""

from typing import Literal

from pydantic import BaseModel

from rotorwatch.plant.schema import Limits
from rotorwatch.verdicts.reading import Vector


class PointLevels(BaseModel, allow_inf_nan=False):
    """What a point's levels are read against, in its unit and detector."""

    limits: Limits | None = None
    limits_from: Literal["rack", "iso"] | None = None
    rpm: float | None = None
    """This and the rest describe the baseline, and are absent without one."""
    overall: float | None = None
    one_x: Vector | None = None
    two_x: Vector | None = None
