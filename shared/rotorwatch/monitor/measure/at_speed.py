"""Which of the records offered as healthy are of a running machine, where no speed signal says so."""

from collections.abc import Sequence

import numpy as np

from rotorwatch.monitor.measure.healthy import Record
from rotorwatch.monitor.measure.tuning import OFF_SHARE, PASSING_SHARE


def at_speed(records: Sequence[Record], *, variable_speed: bool) -> list[Record]:
    """Off, or on its way up or down, a machine is far quieter than at speed, and its 1X is not there."""
    sure = [record for record in records if not (record.row and record.row.unsure)]
    if variable_speed and 2 * len(sure) > len(records):
        records = sure
    rms, rpm = np.array([(record.rms, record.rpm) for record in records]).reshape(-1, 2).T
    # An unsure record has the nominal speed, so it is held against those that ran near that.
    steps = np.rint(20 * np.log(rpm))
    louder = {step: np.quantile(rms[np.abs(steps - step) <= 2], 0.75) for step in set(steps)}
    return [
        record
        for record, step in zip(records, steps, strict=True)
        if record.synchronous or record.rms > louder[step] * _least_share(record)
    ]


def _least_share(record: Record) -> float:
    long_enough = record.revolutions >= 8
    return PASSING_SHARE if record.row and record.row.unsure and long_enough else OFF_SHARE
