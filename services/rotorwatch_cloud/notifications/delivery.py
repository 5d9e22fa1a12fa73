"""Apprise. A route's URL is a secret, so nothing that Apprise says is passed on as it stands."""

import logging
import re
from typing import NamedTuple

from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, NotifyType
from apprise.conversion import text_to_markdown

from rotorwatch.errors import InputError

TIMEOUT_S = 60.0
_ASSET = AppriseAsset(
    app_id="Rotorwatch",
    app_desc="Rotorwatch",
    app_url="",
    image_url_mask="",
    image_url_logo="",
    allow_path=[],  # a URL may name a template file, and the API's admin is not the server's
)
_URGENT_GRADE = 3

for _library in ("apprise", "urllib3"):  # both quote URLs and tokens in their warnings
    logging.getLogger(_library).propagate = False


class Message(NamedTuple):
    """Plain text. Apprise escapes it for a service that takes HTML or Markdown."""

    title: str
    body: str
    grade: int


def service_of(url: str) -> NotifyBase:
    try:
        service = Apprise.instantiate(url, asset=_ASSET)
    except Exception:  # each plugin parses in its own way, and its error may quote the URL
        service = None
    if service is None:
        raise InputError("url: not an Apprise URL, such as mailtos://..., slack://... or jsons://...")
    return service


def deliver(url: str, message: Message) -> str | None:
    """Returns why it failed, or None."""
    try:
        service = service_of(url)
    except InputError:
        return "this version of Apprise does not understand the URL"
    kind = NotifyType.FAILURE if message.grade >= _URGENT_GRADE else NotifyType.WARNING
    title = message.title
    if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN and service.title_maxlen:
        title = text_to_markdown(title)  # type: ignore[no-untyped-call]  # Apprise escapes only the body
    with Apprise(service, asset=_ASSET).notify(
        message.body, title, kind, body_format=NotifyFormat.TEXT, timeout=TIMEOUT_S
    ) as result:
        if result:
            return None
        said = " ".join(entry.message for entry in result.logs())
    if status := re.search(r"error=([45]\d\d)\b", said):
        return f"the server answered {status[1]}"
    return "the server could not be reached, or refused the message"
