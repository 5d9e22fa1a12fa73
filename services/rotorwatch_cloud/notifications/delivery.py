"""Understanding a route's address, and handing a message to its channel. No error quotes an address."""

import logging
import re
from collections.abc import Collection
from typing import Any

import requests
from apprise import Apprise, AppriseAsset
from apprise.plugins.email import NotifyEmail
from apprise.utils.parse import is_email

from rotorwatch.errors import InputError
from rotorwatch_cloud.notifications.channels import mail, others, webhook
from rotorwatch_cloud.notifications.destinations import MAIL, WEBHOOK, Destination, MailAccount, is_url
from rotorwatch_cloud.notifications.message import Message, Outcome

ATTEMPT_S = 60.0
CONNECT_S, ANSWER_S = 10.0, 45.0
"""A receiver that is given up on while it works gets the message again, so it is given long."""
_ASSET = AppriseAsset(
    app_id="Rotorwatch",
    app_desc="Rotorwatch",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    allow_path=[],  # a URL may name a template file, and the API's admin is not the server's
)
_MODES = {"starttls": "starttls", "tls": "ssl", "none": "insecure"}
_LISTED = re.compile(r'(?:\s*"[^"]*"\s*|[^<>@,;"]*)<([^<>\s]+)>|([^\s,;]+)')
"""An address after a name, or any word."""
_NOT_AN_ADDRESS = "url: give mail addresses, an https:// address, or an Apprise URL such as mailtos://..."

for _library in ("apprise", "urllib3"):  # both quote URLs and tokens in their warnings
    logging.getLogger(_library).propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)  # only there does it give the cause of a failure


def mail_addresses(text: str) -> list[str]:
    """As a mail program or a spreadsheet lists them. Empty if any is not an address."""
    found = [(named or bare).removeprefix("mailto:") for named, bare in _LISTED.findall(text)]
    return list(dict.fromkeys(found)) if all(map(_is_mail, found)) else []


def _is_mail(address: str) -> bool:
    parts: Any = is_email(address)  # type: ignore[no-untyped-call]
    return bool(address.isascii() and parts and parts["full_email"].lower() == address.lower())


def _apprise_service(url: str) -> Any:
    try:
        return Apprise.instantiate(url, asset=_ASSET)
    except Exception:  # each plugin parses in its own way, and its error may quote the URL
        return None


def service_name(address: str) -> str:
    """An https:// address that Apprise knows, such as Slack's, is that service's. Raises InputError."""
    if not is_url(address):
        if mail_addresses(address):
            return MAIL
    elif (service := _apprise_service(address)) is not None:
        if isinstance(service, NotifyEmail) and service.invalid_targets:
            raise InputError("url: one of its recipients is not a mail address")
        return str(service.service_name)
    elif re.fullmatch(r"(?i)https?://\S+", address):
        try:
            requests.Request("POST", address).prepare()
            return WEBHOOK
        except ValueError:
            pass
    raise InputError(_NOT_AN_ADDRESS)


def _mail_service(account: MailAccount, recipients: list[str]) -> Any:
    service = NotifyEmail(  # type: ignore[no-untyped-call]
        smtp_host=account.host,
        port=account.port,
        secure_mode=_MODES[account.security],
        from_addr=f"Rotorwatch <{account.sender}>",
        targets=recipients,
        asset=_ASSET,
    )
    # Its constructor would percent-decode these.
    service.user, service.password = account.user, account.password
    return service


def deliver(destination: Destination, message: Message, done: Collection[str] = ()) -> Outcome:
    """To the recipients that earlier attempts have not `done`."""
    try:
        return _deliver(destination, message, done)
    except Exception as error:  # its text may quote the URL
        return Outcome(f"Rotorwatch failed with {type(error).__name__}")


def _deliver(destination: Destination, message: Message, done: Collection[str]) -> Outcome:
    address = destination.address
    if destination.signing_secret:
        return webhook.post(address, destination.signing_secret, message, (CONNECT_S, ANSWER_S))
    account = destination.mail
    service = _mail_service(account, mail_addresses(address)) if account else _apprise_service(address)
    if service is None:
        return Outcome("this version of Apprise does not understand the URL")
    if not re.search(r"[?&]cto=", address):
        service.socket_connect_timeout = CONNECT_S
    if not re.search(r"[?&]rto=", address):
        service.socket_read_timeout = ANSWER_S
    channel = mail if isinstance(service, NotifyEmail) else others
    outcome: Outcome = channel.send(service, message, done, ATTEMPT_S)
    return outcome
