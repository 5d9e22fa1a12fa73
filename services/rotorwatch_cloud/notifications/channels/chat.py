"""Layouts for Teams and Slack, in blocks of plain text: no name or comment can become a link or a mention."""

from html import escape
from textwrap import wrap
from typing import Any

from rotorwatch_cloud.notifications.message import Message

_SLACK_SECTION_CHARACTERS = 3000


def teams_card(message: Message) -> dict[str, Any]:
    """A line is a block, since Teams runs the lines of one block together."""

    def block(text: str, spacing: str, **style: str) -> dict[str, Any]:
        run = {"type": "TextRun", "text": text, **style}
        return {"type": "RichTextBlock", "spacing": spacing, "inlines": [run]}

    blocks = [block(message.title, "None", weight="Bolder", size="Medium")]
    for paragraph in message.body.split("\n\n"):
        lines = filter(str.strip, paragraph.splitlines())
        blocks += [block(line, "Small" if index else "Medium") for index, line in enumerate(lines)]
    link = message.link
    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "fallbackText": message.title,
        "body": blocks,
        "actions": [{"type": "Action.OpenUrl", "title": link.label, "url": link.url}] if link else [],
        "msteams": {"width": "full"},
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "content": card}
    return {"type": "message", "summary": message.title, "attachments": [attachment]}


def slack_blocks(message: Message) -> dict[str, Any]:
    """The top-level `text` is the preview on a phone."""

    def section(kind: str, text: str) -> dict[str, Any]:
        return {"type": "section", "text": {"type": kind, "text": text}}

    title, body = (escape(text, quote=False) for text in (message.title, message.body))
    pieces = wrap(body, _SLACK_SECTION_CHARACTERS, replace_whitespace=False, break_on_hyphens=False)
    blocks = [section("plain_text", text) for text in (title, *pieces)]
    if link := message.link:
        blocks.append(section("mrkdwn", f"<{escape(link.url, quote=False)}|{link.label}>"))
    return {"text": title, "mrkdwn": False, "blocks": blocks}
