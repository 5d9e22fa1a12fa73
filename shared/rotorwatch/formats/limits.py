"""How much a file may hold. Each limit is checked before the work that it bounds."""

from rotorwatch.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
"""Also bounds what a compressed file unpacks to."""
MAX_NPY_BYTES = 64_000_000_000
"""A .npy file is read a few rows at a time."""
MAX_LINE_BYTES = 64_000_000
MAX_WORKBOOK_CELLS = 20_000_000
MAX_RECORD_SAMPLES = 50_000_000
MAX_CHANNELS = 1024
MAX_RPM = 1e6
MAX_SAMPLE_RATE_HZ = 1e8
MAX_HEADER_LINES = 1000
MAX_CELL_CHARACTERS = 1000
"""Longer text in a cell is cut."""


def refuse_above(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what}, above the limit of {limit:,}")
