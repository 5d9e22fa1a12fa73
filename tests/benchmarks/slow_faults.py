"""Load, and faults that show only over time, through `backtest`, beside `Monitor` alone. Synthetic."""

import argparse
import logging
from datetime import timedelta

import numpy as np

from rotorwatch_backtest.run import backtest
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.monitor.tones import START
from tests.monitor.vector_lives import DAY, ONSET_S, Life

NAMES = {"spiral": "thermal_spiral", "crack": "shaft_crack", "bow": "rotor_bow", "wipe": "shaft_position"}
ONSET = START + timedelta(seconds=ONSET_S)


def alerts_of(life):
    """It commissions itself in its first half hour."""
    return backtest(life.plant, life.under_the_alert_limit(), span_s=ONSET_S + life.lasts_s).alerts


def names_in(alerts):
    """Those that led an alert, or that any point showed at its worst."""
    return {name for alert in alerts for name in (*alert.faults, *(seen["fault"] for seen in alert.evidence))}


def named(seeds, exam, days):
    rows = []
    for kind in (*NAMES, "misalignment", "imbalance"):
        name, said = NAMES.get(kind, kind), [alerts_of(Life(seed, kind, exam=exam)) for seed in seeds]
        alone = sum(
            name in Life(seed, kind, exam=exam).faults_before_the_alert_limit(history=False) for seed in seeds
        )
        right = sum(any(name in alert.faults for alert in alerts) for alerts in said)
        wrong = sum(bool(names_in(alerts) & set(NAMES.values()) - {name}) for alerts in said)
        rows.append([kind, right, alone, wrong])
        aim(f"{kind}: 90 % named", right >= 0.9 * len(seeds))
        aim(f"{kind}: under 5 % wrongly called one of the four", wrong < 0.05 * len(seeds))
    return markdown_table(
        [f"of {len(seeds)} machines", "named so", "by one record", "wrongly one of the four"], rows
    )


def shifts(seeds, exam, days):
    rows = []
    for shift, signal in ((0.1, True), (0.05, True), (0.1, False)):
        lives = [
            [Life(seed, "shift", ONSET_S / DAY + 1, signal, shift, exam) for seed in seeds] for _ in range(2)
        ]
        delays = [
            (alert.opened_at - ONSET) / timedelta(hours=1)
            for life in lives[0]
            for alert in alerts_of(life)[:1]
            if alert.faults == ["imbalance"] and alert.opened_at > ONSET
        ]
        alone = sum("imbalance" in life.faults_before_the_alert_limit(history=False) for life in lives[1])
        rows.append(
            [
                f"{shift:.0%}",
                "with" if signal else "without",
                len(delays),
                f"{np.median(delays or np.nan):.0f}",
                alone,
            ]
        )
        aim(
            f"a lasting {shift:.0%}: 95 % within a day",
            shift < 0.1 or not signal or len(delays) >= 0.95 * len(seeds),
        )
    return markdown_table(
        ["lasting change of 1X", "load signal", "named within a day", "median, h", "by one record"], rows
    )


def healthy(seeds, exam, days):
    rows, years = [], len(seeds) * days / 365
    for signal in (True, False):
        alerts = [
            a
            for seed in seeds
            for a in alerts_of(Life(seed, "healthy", days, signal, exam=exam, pickup=True))
        ]
        grade = max((alert.peak_grade for alert in alerts), default=0)
        rows.append(
            [
                "with" if signal else "without",
                f"{len(alerts) / years:.2f}",
                grade,
                " ".join(sorted(names_in(alerts))),
            ]
        )
        aim("healthy, with a load signal: under one alert a year", not signal or len(alerts) < years)
        aim("healthy, without: nothing above grade 1", signal or grade <= 1)
    return markdown_table(
        [f"{years:.0f} healthy machine-years; load signal", "alerts a year", "highest grade", "names"], rows
    )


if __name__ == "__main__":
    tables = {table.__name__: table for table in (named, shifts, healthy)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--seed", type=int, default=1, help="0 gives the kind of machines that the rules were tuned on"
    )
    parser.add_argument("--machines", type=int, default=50)
    parser.add_argument("--days", type=int, default=365, help="of each healthy machine")
    parser.add_argument("--only", choices=tables)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    seeds = range(10_000 * options.seed, 10_000 * options.seed + options.machines)
    for name in [options.only] if options.only else tables:
        print(tables[name](seeds, options.seed > 0, options.days), end="\n\n", flush=True)
    finish()
