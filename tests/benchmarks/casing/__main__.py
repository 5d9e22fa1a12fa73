"""python -m tests.benchmarks.casing [real] [synthetic]"""

import argparse
from pathlib import Path

from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.benchmarks.casing import recorded, synthetic
from tests.conftest import RECORDINGS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sections", nargs="*", default=["real", "synthetic"])
parser.add_argument("--data", type=Path, default=RECORDINGS)
parser.add_argument("--machines", type=int, default=50, help="of each kind")
parser.add_argument(
    "--seed", type=int, default=4000, help="of the first; those under 1050 were used in tuning"
)
parser.add_argument("--days", type=float, default=3, help="of healthy running for each")
options = parser.parse_args()

rows = []
if "real" in options.sections:
    if options.data.is_dir():
        rows += [("real", row) for row in recorded.rows(options.data)]
    else:
        print(f"No recordings in {options.data}: the real rows are left out.\n")
if "synthetic" in options.sections:
    rows += [("synthetic", row) for row in synthetic.rows(options.machines, options.seed, options.days)]
print(
    markdown_table(
        ["data", "figure", "Rotorwatch", "third octaves: seen", "aim"],
        [[data, *row[:4]] for data, row in rows],
    )
)
for _, row in rows:
    aim(f"{row.name}: {row.aim}", row.met)
finish()
