"""Text files: an Emerson AMS report, or delimited tables."""

import json
from collections.abc import Iterator
from pathlib import Path

from rotorwatch.formats import ams
from rotorwatch.formats.delimited import dialect_of, rows_of
from rotorwatch.formats.limits import MAX_FILE_BYTES, refuse_above
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.record import Record
from rotorwatch.formats.tables import records_of


def _utf8_lines(path: Path) -> bytes:
    with path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1) if not path.is_file() else file.read()
    refuse_above(MAX_FILE_BYTES, len(data), "bytes")
    if (encoding := json.detect_encoding(data)) != "utf-8":
        data = data.decode(encoding, errors="replace").encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data if data.endswith(b"\n") else data + b"\n"


def read_text(path: Path, options: SignalOptions) -> Iterator[Record]:
    data = _utf8_lines(path)
    if ams.is_report(data):
        return ams.records_of(data.decode(errors="replace"), options.date_order)
    dialect = dialect_of(data)
    return records_of(rows_of(data, dialect), dialect.mark, options.date_order)
