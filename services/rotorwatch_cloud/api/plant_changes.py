"""Reading the trail of changes to a machine's description."""

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel, Field, JsonValue

from rotorwatch_cloud.api.access import VIEWER, TheCloud
from rotorwatch_cloud.api.listing import Id, Listing, Page, Paging, Time, columns_as
from rotorwatch_cloud.store.schema import plant_changes

router = APIRouter(tags=["machines"])


class PlantChange(BaseModel):
    id: int
    at: Time = Field(description="When the edge took it.")
    part: str | None = Field(description="Such as `point VT-1X`. Null is the machine itself.")
    key: str | None = Field(description="Such as `limits.alert`. Null where the whole part came or went.")
    before: JsonValue
    after: JsonValue
    summary: str


_CHANGES = Listing(sql.select(plant_changes), [plant_changes.c.id], columns_as(PlantChange), descending=True)


@router.get("/machines/{id}/changes", dependencies=[VIEWER])
def list_plant_changes(cloud: TheCloud, id: Id, paging: Paging) -> Page[PlantChange]:
    """What has changed in the plant file's description of the machine, newest first."""
    return _CHANGES.page(cloud, paging, plant_changes.c.machine_id == id)
