"""The only module that builds or parses topics."""

from typing import Annotated, Literal, NamedTuple, cast, get_args

from pydantic import StringConstraints

PREFIX = "rotorwatch/v1"

EdgeName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,62}$")]
TopicChannel = Literal["reports", "status", "receipts", "commands"]
"""An edge writes `reports` (any stored message) and `status`, and reads `receipts` and `commands`."""


class Topic(NamedTuple):
    edge: str
    channel: TopicChannel

    def __str__(self) -> str:
        return f"{PREFIX}/{self.edge}/{self.channel}"


def every_edge(channel: TopicChannel) -> str:
    return str(Topic("+", channel))


def parse_topic(topic: str) -> Topic | None:
    edge, _, channel = topic.removeprefix(f"{PREFIX}/").partition("/")
    if not topic.startswith(f"{PREFIX}/") or channel not in get_args(TopicChannel):
        return None
    return Topic(edge, cast(TopicChannel, channel))
