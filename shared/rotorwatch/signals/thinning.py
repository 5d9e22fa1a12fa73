"""A bounded sample of a stream."""

from typing import Generic, TypeVar

Item = TypeVar("Item")


class Thinned(Generic[Item]):
    """Keeps at most `limit` of a stream of any length, evenly spread over it."""

    def __init__(self, limit: int) -> None:
        self.kept: list[Item] = []
        self._limit, self._every, self._offered = limit, 1, 0

    def offer(self, item: Item) -> None:
        if self._offered % self._every == 0:
            self.kept.append(item)
            if len(self.kept) > self._limit:
                self.kept, self._every = self.kept[::2], self._every * 2
        self._offered += 1
