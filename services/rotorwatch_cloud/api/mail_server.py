"""The mail server of routes that are plain mail addresses. No answer holds its password."""

from contextlib import suppress

import sqlalchemy as sql
from fastapi import APIRouter
from pydantic import BaseModel

from rotorwatch.errors import InputError
from rotorwatch.protocol.broker import is_loopback
from rotorwatch_cloud.api.access import ADMIN, TheCloud
from rotorwatch_cloud.notifications import queue, routing
from rotorwatch_cloud.notifications.destinations import MAIL, MailAccount, MailServer, mail_account
from rotorwatch_cloud.notifications.keys import Keys, WrongKey
from rotorwatch_cloud.notifications.tables import mail_server, routes
from rotorwatch_cloud.store import dialect

router = APIRouter()


class MailSetting(BaseModel):
    server: MailServer | None


def _mail_account(db: sql.Connection, keys: Keys) -> MailAccount | None:
    with suppress(WrongKey):  # it must be entered again, which its routes say
        return mail_account(db, keys)
    return None


@router.get("/mail-server", dependencies=[ADMIN])
def get_mail_server(cloud: TheCloud) -> MailSetting:
    """The one for routes that are plain mail addresses."""
    with cloud.read() as db:
        account = _mail_account(db, Keys(cloud.settings))
    return MailSetting(server=MailServer(**account.model_dump(exclude={"password"})) if account else None)


@router.post("/mail-server", dependencies=[ADMIN])
def set_mail_server(cloud: TheCloud, body: MailAccount) -> MailSetting:
    from rotorwatch_cloud.notifications.delivery import mail_addresses

    keys = Keys(cloud.settings)
    if mail_addresses(body.sender) != [body.sender]:
        raise InputError("sender: give one mail address")
    with cloud.write() as tx:
        routing.lock(tx)
        old, same_place = _mail_account(tx.db, keys), {"host", "port", "security", "user"}
        if (
            old
            and not body.password
            and old.model_dump(include=same_place) == body.model_dump(include=same_place)
        ):
            body = body.model_copy(update={"password": old.password})
        if bool(body.user) != bool(body.password):
            raise InputError("give both a user and a password, or neither")
        if body.password and body.security == "none" and not (is_loopback(body.host) or tx.settings.insecure):
            raise InputError("a password is sent only over TLS: choose STARTTLS or TLS")
        dialect.upsert(tx.db, mail_server, [{"id": 1, "account": keys.encrypt(body.model_dump_json())}])
        routing.review(tx, routes.c.service == MAIL)
        for route_id in tx.db.scalars(sql.select(routes.c.id).where(routes.c.service == MAIL)).all():
            queue.retry_now(tx, route_id)
    return get_mail_server(cloud)
