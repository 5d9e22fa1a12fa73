"""National Instruments TDMS files. Each group is a record."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from nptdms import TdmsFile
from nptdms.log import log_manager

from rotorwatch.errors import InputError
from rotorwatch.formats.content.facts import Facts
from rotorwatch.formats.content.labels import name_and_unit, seconds_in
from rotorwatch.formats.content.record import FileChannel, Record
from rotorwatch.formats.limits import MAX_FILE_BYTES, refuse_above
from rotorwatch.formats.options import SignalOptions

log_manager.set_level(logging.CRITICAL)

_LABVIEW_EPOCH_YEAR = 1904
"""A start time in this year means that none was set."""


def _channel(channel: Any) -> FileChannel:
    name, unit = name_and_unit(channel.name)
    stated = channel.properties
    step = float(stated.get("wf_increment", 0)) * (seconds_in(stated.get("wf_xunit_string", "s")) or 0)
    # LabVIEW writes a step of 1 when it was given none.
    rate = float(f"{1 / step:.9g}") if 0 < step != 1 else None
    unit = stated.get("unit_string") or stated.get("NI_UnitDescription") or unit
    return FileChannel(channel[:].astype(np.float64), name, unit and str(unit), rate)


def _started(channel: Any) -> datetime | None:
    start = channel.properties.get("wf_start_time")
    moment = start.item() if isinstance(start, np.datetime64) else None
    if not isinstance(moment, datetime) or moment.year <= _LABVIEW_EPOCH_YEAR:
        return None
    return moment.replace(tzinfo=UTC)


def read_tdms(path: Path, options: SignalOptions) -> Iterator[Record]:
    with path.open("rb") as stream, TdmsFile.open(stream) as file:
        if file.file_status.incomplete_final_segment:
            raise InputError("cut short: its last segment is incomplete")
        for group in file.groups():
            refuse_above(MAX_FILE_BYTES, sum(map(len, group.channels())), "samples")
            numeric = [c for c in group.channels() if len(c) and c.dtype.kind in "fiu"]
            if numeric:
                stated = {**file.properties, **group.properties, **numeric[0].properties}
                facts = Facts((label, str(value)) for label, value in stated.items())
                record = facts.describe([_channel(channel) for channel in numeric], options.date_order)
                yield replace(record, measured_at=_started(numeric[0]) or record.measured_at)
