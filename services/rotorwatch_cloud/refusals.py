"""Why a request is not carried out."""

from typing import TypeVar

Item = TypeVar("Item")


class Refused(Exception):
    """Things are not in a state that allows this."""


class NotFound(Exception):
    pass


def found(items: list[Item], what: str) -> Item:
    if not items:
        raise NotFound(f"there is no such {what}")
    return items[0]
