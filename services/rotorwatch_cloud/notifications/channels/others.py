"""Every other service, through Apprise. Nothing that it says is passed on as it stands."""

import hashlib
import logging
import re
from collections.abc import Collection
from typing import Any

from apprise import Apprise, NotifyFormat, NotifyType
from apprise.conversion import text_to_markdown
from apprise.plugins.slack import NotifySlack, SlackMode
from apprise.plugins.workflows import NotifyWorkflows

from rotorwatch_cloud.notifications.channels.chat import slack_blocks, teams_card
from rotorwatch_cloud.notifications.message import Message, Outcome, http_failure, network_failure

_URGENT_GRADE = 3
_SLACK_WORKFLOWS = (SlackMode.WORKFLOW, SlackMode.WORKFLOW_TRIGGER)
"""They take one text, and lay it out themselves."""


def send(service: Any, message: Message, done: Collection[str], within_s: float) -> Outcome:
    reached = _skip_those_done(service, done)
    _lay_out(service, message)
    kind = NotifyType.FAILURE if message.grade >= _URGENT_GRADE else NotifyType.WARNING
    title, body, written_as = message.title, message.text, NotifyFormat.TEXT
    if service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.MARKDOWN:
        title, body, written_as = *_as_markdown(message), NotifyFormat.MARKDOWN
    with Apprise(service, asset=service.asset).notify(
        body, title, kind, body_format=written_as, timeout=within_s, log_level=logging.DEBUG
    ) as result:
        if result:
            return Outcome(reached=reached)
        said = [entry.message for entry in result.logs()]
        late = result.timeout_count
    # Its other lines quote the message, whose words must not pass for a cause.
    status = re.search(r"error=([345]\d\d)\b", " ".join(line for line in said if line.startswith("Failed")))
    errors = " ".join(line for line in said if line.startswith("Socket Exception"))
    outcome = http_failure(int(status[1])) if status else network_failure("timed out" if late else errors)
    outcome.reached = set(reached)
    return outcome


def _as_markdown(message: Message) -> tuple[str, str]:
    escape: Any = text_to_markdown
    link = [f"[{message.link.label}]({message.link.url})"] if message.link else []
    return escape(message.title), "  \n".join([*map(escape, message.body.splitlines()), *link])


def _lay_out(service: Any, message: Message) -> None:
    """Apprise has no option for a payload, short of a template file on the server."""
    if isinstance(service, NotifyWorkflows):
        service.gen_payload = lambda **_: teams_card(message)  # type: ignore[method-assign]
    elif isinstance(service, NotifySlack) and service.mode not in _SLACK_WORKFLOWS:
        post: Any = service._send

        def post_blocks(url: str, payload: dict[str, Any]) -> Any:
            addressing = {key: value for key, value in payload.items() if key != "attachments"}
            return post(url, addressing | slack_blocks(message))

        service._send = post_blocks  # type: ignore[method-assign,assignment]


def _skip_those_done(service: Any, done: Collection[str]) -> set[str]:
    """For a URL with several channels or numbers. Returns the set in which those now reached are noted."""
    reached: set[str] = set()

    def digest(target: object) -> str:  # a target may be a token
        return hashlib.sha256(repr(target).encode()).hexdigest()[:16]

    if len(service) > 1:
        service.is_delivered = lambda key, per_message=False: digest(key) in done
        service.mark_delivered = lambda key, per_message=False: reached.add(digest(key))
    return reached
