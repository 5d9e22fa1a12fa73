"""Fields that stored records and REST's models share."""

from datetime import UTC, datetime
from typing import Annotated

from pydantic import Field, PlainSerializer

Grade = Annotated[int, Field(ge=0, le=4, description="0 none, 1 watch, 2 plan, 3 act this shift, 4 act now.")]
Instant = Annotated[float, PlainSerializer(lambda at: datetime.fromtimestamp(at, UTC), return_type=datetime)]
"""Seconds since 1970 in the store and the services, and ISO 8601 over REST."""
