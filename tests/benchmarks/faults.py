"""Reports through real edges, services and servers, undisturbed and then under random kills and link cuts.

python -m tests.benchmarks.faults [--rounds 105] [--seed 0]

Each round is 1,000 reports and one blow. It exits with 1 if the two runs differ.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from rotorwatch_cloud.services import SERVICES
from tests.end_to_end.havoc import Plan, both_runs
from tests.servers.processes import Mosquitto, Postgres, Redis


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=105)
    parser.add_argument("--seed", type=int, default=0)
    plan = Plan(records=50, edges=2, machines=10, processes=tuple(SERVICES), **vars(parser.parse_args()))
    with (
        Postgres() as postgres,
        Mosquitto() as broker,
        Redis() as redis,
        tempfile.TemporaryDirectory() as folder,
    ):
        calm, wild = both_runs(plan, (postgres, broker, redis), Path(folder))

    def differing(field):
        return lambda run: len(set(getattr(run, field)) ^ set(getattr(calm, field)))

    counts = {
        "`kill -9`s": lambda run: sum(n for blow, n in run.blows.items() if blow.startswith("kill")),
        "link cuts": lambda run: sum(n for blow, n in run.blows.items() if blow.startswith("cut")),
        "reports made": lambda run: len(run.made),
        "events": lambda run: len(run.events),
        "active faults": lambda run: len(run.active),
        "seconds": lambda run: round(run.seconds),
    }
    errors = {
        "reports lost": lambda run: len(run.made - run.stored),
        "readings stored twice": lambda run: run.readings.total() - len(run.readings),
        "dead letters": lambda run: run.dead_letters,
        "readings that differ": differing("readings"),
        "events that differ": differing("events"),
        "active faults that differ": differing("active"),
    }
    print("| | undisturbed | disturbed |\n| --- | --- | --- |")
    for name, measure in (counts | errors).items():
        print(f"| {name} | {measure(calm):,} | {measure(wild):,} |")
    print("\n" + ", ".join(f"{blow} {count}" for blow, count in sorted(wild.blows.items())))
    return any(measure(run) for measure in errors.values() for run in (calm, wild))


if __name__ == "__main__":
    sys.exit(main())
