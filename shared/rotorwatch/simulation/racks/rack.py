"""What the players share."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from rotorwatch.signals.units import conversion
from rotorwatch.simulation.plant import SimulatedMachine

HOST = "127.0.0.1"

Result = TypeVar("Result")


class Place(NamedTuple):
    """Where a player meets the edge. Each protocol takes what it needs."""

    port: int = 0
    folder: Path = Path("exports")
    token: str = ""


class Rack:
    """Inside `with`, `play` gives the machine's state at an instant to whoever is listening."""

    def __init__(self, simulated: SimulatedMachine, place: Place) -> None:
        self.simulated, self.machine, self.place = simulated, simulated.machine, place

    def source(self) -> dict[str, Any]:
        """The entry of an edge's `sources` that reads this rack."""
        raise NotImplementedError

    def play(self, elapsed_s: float, now: datetime) -> None:
        raise NotImplementedError

    def static_values(self, elapsed_s: float) -> Iterator[tuple[tuple[str, ...], float]]:
        """What a rack displays, each value with its place in a source's settings."""
        capture = self.simulated.capture(elapsed_s)
        for shaft in self.machine.shafts:
            yield ("speeds", shaft.name), self.simulated.rpm(shaft.name, elapsed_s)
        for name, status in capture.status.items():
            if status.direct is not None:
                yield ("points", name, "direct"), status.direct
            if status.gap_v is not None:
                yield ("points", name, "gap"), status.gap_v
            if status.position_um is not None:
                yield (
                    ("points", name, "position"),
                    status.position_um * conversion("um", self.machine.point(name).unit),
                )
        for name, value in capture.process.items():
            yield ("process", name), value

    def open(self) -> None:
        """Start serving."""

    def close(self) -> None:
        """Stop serving."""

    def __enter__(self) -> Self:
        self.open()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def nested(entries: Iterable[tuple[tuple[str, ...], Any]]) -> dict[str, Any]:
    """Settings from each entry's keys and value."""
    settings: dict[str, Any] = {}
    for (*parents, last), value in entries:
        level = settings
        for key in parents:
            level = level.setdefault(key, {})
        level[last] = value
    return settings


class Background:
    """An event loop on a thread of its own, for the protocols whose servers are asynchronous."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def run(self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    def close(self) -> None:
        self.run(self._cancel_the_rest())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    @staticmethod
    async def _cancel_the_rest() -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
