"""Load, and faults that show only over time, through `backtest`, beside `Monitor` alone. Synthetic."""

import argparse
import logging
from datetime import timedelta
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from rotorwatch import commission
from rotorwatch_backtest.run import backtest
from rotorwatch_training.experiments.tables import markdown_table
from tests.benchmarks.aims import aim, finish
from tests.monitor.tones import START
from tests.monitor.vector_lives import ALERT, Life

NAMES = {"spiral": "thermal_spiral", "crack": "shaft_crack"}
SHIFT_AT = START + timedelta(days=3)


def alerts_of(life):
    """Until the level reaches its alert limit."""
    captures = life.captures()
    with TemporaryDirectory() as folder:
        commission(life.plant.machines[0], islice(captures, 24)).profile.save(path := Path(folder, "M.json"))
        under_the_limit = takewhile(lambda capture: np.ptp(capture.waveforms[0].samples) < ALERT, captures)
        return backtest(life.plant, under_the_limit, {"M": path}).alerts


def named(seeds):
    rows = []
    for kind in (*NAMES, "misalignment", "imbalance"):
        name = NAMES.get(kind, kind)
        said = [{fault for alert in alerts_of(Life(seed, kind)) for fault in alert.faults} for seed in seeds]
        alone = sum(name in Life(seed, kind).faults_before_the_alert_limit(history=False) for seed in seeds)
        right, wrong = (
            sum(name in each for each in said),
            sum(bool(each & set(NAMES.values()) - {name}) for each in said),
        )
        rows.append([kind, right, alone, wrong])
        aim(f"{kind}: 90 % named", right >= 0.9 * len(seeds))
        aim(f"{kind}: under 5 % wrongly called a spiral or a crack", wrong < 0.05 * len(seeds))
    return markdown_table(
        [f"of {len(seeds)} machines", "named so", "by one record", "wrongly a spiral or crack"], rows
    )


def shifts(seeds):
    rows = []
    for shift in (0.2, 0.1, 0.05):
        life = partial(Life, kind="shift", days=4, signal=True, shift=shift)
        delays = [
            (alert.opened_at - SHIFT_AT) / timedelta(hours=1)
            for seed in seeds
            for alert in alerts_of(life(seed))[:1]
            if alert.faults == ["imbalance"] and alert.opened_at > SHIFT_AT
        ]
        alone = sum(bool(life(seed).faults_before_the_alert_limit(history=False)) for seed in seeds)
        rows.append([f"{shift:.0%}", len(delays), f"{np.median(delays or np.nan):.0f}", alone])
        aim(f"a lasting {shift:.0%}: 95 % within a day", shift < 0.1 or len(delays) >= 0.95 * len(seeds))
    return markdown_table(["lasting change of 1X", "named within a day", "median, h", "by one record"], rows)


def healthy(seeds, days):
    rows, years = [], len(seeds) * days / 365
    for signal in (True, False):
        alerts = [alert for seed in seeds for alert in alerts_of(Life(seed, "healthy", days, signal))]
        grade = max((alert.peak_grade for alert in alerts), default=0)
        rows.append(["with" if signal else "without", f"{len(alerts) / years:.2f}", grade])
        aim("healthy: nothing above grade 1", grade <= 1)
        aim("healthy, with a load signal: under one alert a year", not signal or len(alerts) < years)
    return markdown_table(
        [f"{years:.0f} healthy machine-years; load signal", "alerts a year", "highest grade"], rows
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--machines", type=int, default=50)
    parser.add_argument("--days", type=int, default=365, help="of each healthy machine")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    seeds = range(10_000 * options.seed, 10_000 * options.seed + options.machines)
    for table in (named, shifts, partial(healthy, days=options.days)):
        print(table(seeds), end="\n\n", flush=True)
    finish()
