"""Text files: an Emerson AMS report, a LabVIEW measurement, or delimited tables."""

import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from rotorwatch.errors import InputError
from rotorwatch.formats.content.record import Record
from rotorwatch.formats.limits import MAX_FILE_BYTES, MAX_LINE_BYTES, refuse_above
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.readers import ams, labview
from rotorwatch.formats.tables.delimited import dialect_of, plain_lines, rows_of
from rotorwatch.formats.tables.layout import records_of

_CHUNK_BYTES = 1 << 18
"""Small enough to be parsed within the processor's cache."""
_PADDING = bytes(64)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines. A pipe has no size to check beforehand, so the bytes are counted."""
    size, unended = 0, list[bytes]()
    while block := file.read(_CHUNK_BYTES):
        if (padding := block.find(_PADDING)) >= 0:
            raise InputError(
                f"not text from byte {size + padding:,}, where NUL bytes begin: it is still being written, "
                "or its extension names no other format that is read"
            )
        refuse_above(MAX_FILE_BYTES, size := size + len(block), "bytes")
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end and (unended or end > len(block) / 2):  # a heading alone would not show the dialect
            yield b"".join([*unended, block[:end]])
            unended, block = [], block[end:]
        unended.append(block)
        refuse_above(MAX_LINE_BYTES, sum(map(len, unended)), "bytes in one line")
    if rest := b"".join(unended):
        yield rest


def read_text(path: Path, options: SignalOptions) -> Iterator[Record]:
    with path.open("rb") as file:
        chunks = _chunks(file)
        if (encoding := json.detect_encoding(file.peek(4)[:4])) != "utf-8":
            chunks = _chunks(io.BytesIO(b"".join(chunks).decode(encoding, errors="replace").encode()))
        first = plain_lines(next(chunks, b""))
        if ams.is_report(first):
            text = plain_lines(b"".join([first, *chunks])).decode(errors="replace")
            yield from ams.records_of(text, options.date_order)
        elif labview.is_measurement(first):
            yield from labview.records_of(plain_lines(b"".join([first, *chunks])))
        else:
            dialect = dialect_of(first)
            yield from records_of(rows_of(chain([first], chunks), dialect), dialect.mark, options)
