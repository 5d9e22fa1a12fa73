"""A point's limits and baseline in a few numbers, which may leave the edge."""

from pydantic import BaseModel

from rotorwatch.plant.schema import Limits
from rotorwatch.verdicts.reading import LimitSource, Vector


class PointLevels(BaseModel, allow_inf_nan=False):
    """What a point's levels are read against, in its unit and detector."""

    limits: Limits | None = None
    limits_from: LimitSource | None = None
    rpm: float | None = None
    """This and the rest describe the baseline, and are absent without one."""
    overall: float | None = None
    one_x: Vector | None = None
    two_x: Vector | None = None
    position: float | None = None
    """Of thrust, or of a journal along its probe."""

    @property
    def has_baseline(self) -> bool:
        return self.overall is not None or self.position is not None

    def scaled(self, factor: float) -> "PointLevels":
        """Its baseline in another unit."""
        one_x, two_x = (v and Vector(v.amplitude * factor, v.phase_deg) for v in (self.one_x, self.two_x))
        overall, position = (v and v * factor for v in (self.overall, self.position))
        return PointLevels(rpm=self.rpm, overall=overall, one_x=one_x, two_x=two_x, position=position)
