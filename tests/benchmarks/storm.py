"""Synthetic waveforms through the whole platform, with TLS and smoothing, under every kind of blow."""

import argparse
import tempfile
from pathlib import Path

from rotorwatch_cloud.services import SERVICES
from tests.benchmarks.aims import aim, finish
from tests.end_to_end import storm
from tests.end_to_end.havoc import Plan


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=22, help="each is 400 records and one blow")
    parser.add_argument("--seed", type=int, default=0)
    plan = Plan(records=20, edges=2, machines=10, processes=tuple(SERVICES), **vars(parser.parse_args()))
    with tempfile.TemporaryDirectory() as folder:
        outcome = storm.run(plan, Path(folder))
    for name, value in vars(outcome).items():
        print(f"| {name.replace('_', ' ')} | {value} |")
    aim("every record is counted once", outcome.records_counted == outcome.records)
    aim("the outboxes still name a report for each record", outcome.made >= outcome.records)
    aim("no report is lost or doubled", outcome.lost == outcome.stored_twice == outcome.dead_letters == 0)
    aim("every danger is notified", outcome.notified == outcome.dangers)


if __name__ == "__main__":
    main()
    finish()
