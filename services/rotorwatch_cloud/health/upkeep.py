"""Packing and retention, on a thread beside the health stage so that no alert waits for either."""

from threading import Event, Thread

from rotorwatch_cloud.health.retention import prune
from rotorwatch_cloud.health.service import assess_health
from rotorwatch_cloud.history.packing import pack_due
from rotorwatch_cloud.runtime.cloud import Cloud
from rotorwatch_cloud.runtime.loops import Chore, Chores, keep_going, run_stage

EVERY_S = 10.0


def run(cloud: Cloud, stop: Event) -> None:
    chores = Chores(cloud, Chore(prune, EVERY_S))

    def step() -> None:
        chores.do_due()
        if not pack_due(cloud, stop.is_set):
            stop.wait(EVERY_S)

    upkeep = Thread(target=keep_going, args=("upkeep", stop, step), name="upkeep", daemon=True)
    upkeep.start()
    run_stage(cloud, "health", assess_health, stop)
    upkeep.join()
