"""Where a route leads, with its secrets decrypted."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import sqlalchemy as sql
from pydantic import Field, StringConstraints

from rotorwatch.config import Strict
from rotorwatch_cloud.notifications.keys import Keys, WrongKey
from rotorwatch_cloud.notifications.tables import mail_server

MAIL, WEBHOOK = "E-Mail", "Signed webhook"
"""Names of services, beside Apprise's own."""
_KEY_ADVICE = "was encrypted with another key: set ROTORWATCH_SECRET_KEY to that one, or enter it again"
WRONG_KEY = f"its address {_KEY_ADVICE}"
WRONG_MAIL_KEY = f"the mail server {_KEY_ADVICE}"
NO_MAIL_SERVER = "no mail server is set: set one on the Notifications page"
SETUP_FAULTS = (WRONG_KEY, WRONG_MAIL_KEY, NO_MAIL_SERVER)
"""Known without sending anything."""

Credential = Annotated[str, StringConstraints(min_length=1, max_length=400, pattern=r"^[ -~]+$")]
"""smtplib signs in with ASCII alone."""


class MailServer(Strict):
    """The one through which routes that are plain mail addresses go."""

    host: Annotated[str, StringConstraints(strip_whitespace=True, max_length=253, pattern=r"^[\w.-]+$")]
    port: int | None = Field(default=None, ge=1, le=65_535, description="Default: 587, 465 or 25.")
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: Credential | None = None
    sender: Annotated[str, StringConstraints(strip_whitespace=True, max_length=254)] = Field(
        examples=["rotorwatch@example.com"]
    )


class MailAccount(MailServer):
    password: Credential | None = Field(
        default=None,
        repr=False,
        description="Never given back. Left out, the same server's and user's stays.",
    )


@dataclass(frozen=True)
class Destination:
    address: str = field(repr=False)
    signing_secret: str | None = field(default=None, repr=False)
    """Of a signed webhook."""
    mail: MailAccount | None = None
    """For plain mail addresses."""


def is_url(address: str) -> bool:
    return "://" in address


def mail_account(db: sql.Connection, keys: Keys) -> MailAccount | None:
    """Raises WrongKey."""
    stored = db.scalar(sql.select(mail_server.c.account))
    return MailAccount.model_validate_json(keys.decrypt(stored)) if stored else None


def destination_of(db: sql.Connection, keys: Keys, route: Any) -> Destination | str:
    """Or which of `SETUP_FAULTS` stands in the way."""
    try:
        address = keys.decrypt(route.url)
        if is_url(address):
            return Destination(address, route.signing_secret and keys.decrypt(route.signing_secret))
    except WrongKey:
        return WRONG_KEY
    try:
        account = mail_account(db, keys)
    except WrongKey:
        return WRONG_MAIL_KEY
    return Destination(address, mail=account) if account else NO_MAIL_SERVER
