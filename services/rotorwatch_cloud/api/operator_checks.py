"""What each site asks its operators to check."""

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel, Field

from rotorwatch.config import Strict
from rotorwatch.errors import InputError
from rotorwatch_cloud.api.access import ADMIN, VIEWER, TheCloud
from rotorwatch_cloud.api.alert_actions import Words
from rotorwatch_cloud.api.listing import Id, Line, Page
from rotorwatch_cloud.notifications.checks import DEFAULT_CHECKS, checks_of
from rotorwatch_cloud.notifications.tables import operator_checks
from rotorwatch_cloud.refusals import found
from rotorwatch_cloud.store import dialect
from rotorwatch_cloud.store.schema import sites

router = APIRouter()


class Check(BaseModel):
    condition: str = Field(examples=["oil_whirl"])
    text: str
    edited: bool


class CheckChange(Strict):
    condition: Line
    text: Words | None = Field(description="Null brings back the default.")


def require_site(db: sql.Connection, site_id: int) -> None:
    found(list(db.scalars(sql.select(sites.c.id).where(sites.c.id == site_id))), "site")


@router.get("/sites/{id}/checks", dependencies=[VIEWER])
def list_checks(cloud: TheCloud, id: Id) -> Page[Check]:
    """What the site's operators are asked to check, by fault type or condition."""
    with cloud.read() as db:
        require_site(db, id)
        checks = checks_of(db, id).items()
    items = [Check(condition=key, text=text, edited=text != DEFAULT_CHECKS[key]) for key, text in checks]
    return Page(items=items, next=None)


@router.post("/sites/{id}/checks", dependencies=[ADMIN])
def change_check(cloud: TheCloud, id: Id, body: CheckChange) -> Page[Check]:
    if body.condition not in DEFAULT_CHECKS:
        raise InputError(f"condition: use one of {', '.join(DEFAULT_CHECKS)}")
    with cloud.write() as tx:
        require_site(tx.db, id)
        if body.text:
            dialect.upsert(tx.db, operator_checks, [{"site_id": id, **body.model_dump()}])
        else:
            own = operator_checks.c.site_id == id, operator_checks.c.condition == body.condition
            tx.db.execute(operator_checks.delete().where(*own))
    return list_checks(cloud, id)
