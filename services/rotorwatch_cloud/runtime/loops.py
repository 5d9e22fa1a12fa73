"""The loops that services are made of."""

import logging
import time
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.work import BATCH_MACHINES, Stage, Step, work_once
from rotorwatch_cloud.store.dialect import UNAVAILABLE

log = logging.getLogger(__name__)

POLL_S = 0.5
"""How long work waits when its wake-up is lost."""
RETRY_S = 0.5
REST_S, LULL_S = 3.0, 0.7
"""A summary waits for others of its machine for the first, or until the second passes with no new report."""
PASS_S = 0.05
"""Passes start at least this far apart unless their batches are full. A pass costs some milliseconds however
small it is, so under a steady trickle every service would otherwise take a whole core."""


def pace(started: float, stop: Event) -> None:
    """Let work gather, after a pass that began at `started` by `time.monotonic`."""
    stop.wait(started + PASS_S - time.monotonic())


def keep_going(name: str, stop: Event, step: Callable[[], object]) -> None:
    """Repeat `step` until told to stop, through database outages and errors."""
    waiting = False
    while not stop.is_set():
        try:
            step()
            waiting = False
        except UNAVAILABLE as error:
            if not waiting:
                log.warning("%s waits for the database: %s", name, str(error).partition("\n")[0])
            waiting = True
            stop.wait(RETRY_S)
        except Exception:
            log.exception("%s failed, and will try again", name)
            stop.wait(RETRY_S)


class Chore(NamedTuple):
    do: Callable[[Cloud], object]
    every_s: float


class Chores:
    """Periodic jobs, done between batches. Each must be harmless when several replicas do it."""

    def __init__(self, cloud: Cloud, *chores: Chore) -> None:
        self._cloud = cloud
        self._due_at = dict.fromkeys(chores, 0.0)

    def do_due(self) -> None:
        for chore, due_at in self._due_at.items():
            if time.monotonic() >= due_at:
                self._due_at[chore] = time.monotonic() + chore.every_s
                chore.do(self._cloud)


def run_when_woken(cloud: Cloud, name: str, stop: Event, work: Callable[[], int], *chores: Chore) -> None:
    """Call `work`, which returns how much it did, at each wake-up on the channel `name`, or soon anyway."""
    woken, periodic = Event(), Chores(cloud, *chores)

    def step() -> None:
        started = time.monotonic()
        woken.clear()
        done = work()
        periodic.do_due()
        if done < BATCH_MACHINES:
            if done:
                pace(started, stop)
            woken.wait(POLL_S)

    with cloud.bus.listening(name, woken.set):
        keep_going(name, stop, step)


def run_stage(cloud: Cloud, stage: Stage, step: Step, stop: Event, *chores: Chore) -> None:
    woken_s = 0.0

    def wake() -> None:
        nonlocal woken_s
        woken_s = time.monotonic()

    def work() -> int:
        busy = stage == "detection" and time.monotonic() - woken_s < LULL_S
        return work_once(cloud, stage, step, REST_S if busy else 0.0)

    with cloud.bus.listening(stage, wake):
        run_when_woken(cloud, stage, stop, work, *chores)
