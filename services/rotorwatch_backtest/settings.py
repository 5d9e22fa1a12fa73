"""What a backtest may vary. Each key is the edge's or the cloud's own, with the same default."""

from typing import Annotated

from pydantic import BeforeValidator, Field, PositiveFloat

from rotorwatch.plant.schema import Part, Plant
from rotorwatch_cloud.notifications.tables import DEFAULT_MIN_GRADE
from rotorwatch_edge.config import CommissioningSettings, ModelFiles, ReportingSettings, inline_or_file


class CloudSettings(Part):
    clear_after_s: float | None = Field(default=None, ge=0)
    comparable_speed: PositiveFloat | None = None
    reopen_within_s: float | None = Field(default=None, ge=0)


class BacktestSettings(Part):
    plant: Annotated[Plant | None, BeforeValidator(inline_or_file)] = None
    """In place of `--plant`'s, such as with other setpoints or sensitivities."""
    models: ModelFiles = Field(default_factory=ModelFiles)
    reporting: ReportingSettings = Field(default_factory=ReportingSettings)
    commissioning: CommissioningSettings = Field(default_factory=CommissioningSettings)
    cloud: CloudSettings = Field(default_factory=CloudSettings)
    min_grade: int = Field(default=DEFAULT_MIN_GRADE, ge=1, le=4)
    """Of the route that would have been told."""
