"""Text files: an Emerson AMS report, or delimited tables."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rotorwatch.formats.content.record import Record
from rotorwatch.formats.limits import MAX_FILE_BYTES, refuse_above
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.readers import ams
from rotorwatch.formats.tables.delimited import dialect_of, plain_lines, rows_of
from rotorwatch.formats.tables.layout import records_of

_CHUNK_BYTES = 1 << 18
"""Small enough to be parsed within the processor's cache."""


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines. A pipe has no size to check beforehand, so the bytes are counted."""
    size = 0
    while chunk := file.read(_CHUNK_BYTES) + file.readline(MAX_FILE_BYTES):
        refuse_above(MAX_FILE_BYTES, size := size + len(chunk), "bytes")
        yield chunk


def read_text(path: Path, options: SignalOptions) -> Iterator[Record]:
    with path.open("rb") as file:
        chunks = _chunks(file)
        if (encoding := json.detect_encoding(file.peek(4)[:4])) != "utf-8":
            chunks = _chunks(io.BytesIO(b"".join(chunks).decode(encoding, errors="replace").encode()))
        first = plain_lines(next(chunks, b""))
        if ams.is_report(first):
            text = plain_lines(b"".join([first, *chunks])).decode(errors="replace")
            yield from ams.records_of(text, options.date_order)
        else:
            dialect = dialect_of(first)
            yield from records_of(rows_of(chain([first], chunks), dialect), dialect.mark, options)
