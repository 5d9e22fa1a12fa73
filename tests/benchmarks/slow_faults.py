"""Faults that show only over time, through `Monitor` and `History`, beside `Monitor` alone. Synthetic."""

import argparse

from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.monitor.vector_lives import Life

NAMES = {"spiral": "thermal_spiral", "crack": "shaft_crack"}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--machines", type=int, default=50)
    options, rows = parser.parse_args(), []
    seeds = range(10_000 * options.seed, 10_000 * options.seed + options.machines)
    for kind in (*NAMES, "misalignment", "imbalance", "healthy"):
        said, alone = (
            [Life(seed, kind).faults_before_the_alert_limit(history) for seed in seeds]
            for history in (True, False)
        )
        name = NAMES.get(kind, kind)
        right, baseline = (
            sum(name in each if kind != "healthy" else not each for each in own) for own in (said, alone)
        )
        wrong = sum(bool(each.keys() & set(NAMES.values()) - {name}) for each in said)
        paged = sum(max(each.values(), default=0) > 1 for each in said)
        rows.append([kind, right, baseline, wrong, paged])
        aim(f"{kind}: under 5 % wrongly called a spiral or a crack", wrong < 0.05 * len(seeds))
        aim(f"{kind}: 90 % named", kind not in NAMES or right >= 0.9 * len(seeds))
        aim("healthy: nothing above grade 1", kind != "healthy" or not paged)
    header = [
        f"of {len(seeds)} machines",
        "named so",
        "by one record",
        "called a spiral or crack wrongly",
        "above grade 1",
    ]
    print(markdown_table(header, rows))


if __name__ == "__main__":
    main()
    finish()
