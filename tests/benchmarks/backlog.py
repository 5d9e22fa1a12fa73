"""How soon a new fault alerts through the whole platform, with and without seven days of backlog draining.

python -m tests.benchmarks.backlog [--machines 3]
"""

import argparse
import tempfile
from pathlib import Path

from rotorwatch_cloud.services import SERVICES
from tests.benchmarks.aims import aim, finish
from tests.end_to_end.backlog import faults_behind_backlog
from tests.end_to_end.stack import Stack
from tests.servers.processes import Mosquitto, Postgres, Redis


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--machines", type=int, default=3, help="of 12 points each, on one edge")
    machines = parser.parse_args().machines
    print("| backlog | reports | drained in, s | each fault's alert after, s | reports still to come then |")
    print("| --- " * 5 + "|")
    with Postgres() as postgres, Redis() as redis:
        for days in (0, 7):
            postgres.new_database()
            with (
                tempfile.TemporaryDirectory() as folder,
                Mosquitto() as broker,
                Stack(postgres, broker, redis, tuple(SERVICES)) as stack,
            ):
                drain_s, faults = faults_behind_backlog(
                    stack, Path(folder), machines=machines, minutes=days * 1440
                )
            waits, left = ", ".join(f"{s:.1f}" for s, _ in faults), "; ".join(f"{n:,}" for _, n in faults)
            drained = f"{drain_s:.0f}" if days else ""
            print(f"| {days} days | {days * 1440 * machines:,} | {drained} | {waits} | {left} |", flush=True)
            aim(f"each alert within 5 s, behind {days} days", all(wait_s <= 5 for wait_s, _ in faults))


if __name__ == "__main__":
    main()
    finish()
