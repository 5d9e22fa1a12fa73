"""NumPy files, and named arrays from anywhere."""

import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.formats.content.facts import Facts, fact_named
from rotorwatch.formats.content.labels import name_and_unit, purpose
from rotorwatch.formats.content.record import FileChannel, Record, Values
from rotorwatch.formats.content.timebase import MIN_RECORD_SAMPLES
from rotorwatch.formats.limits import MAX_FILE_BYTES, MAX_RECORD_SAMPLES, refuse_above
from rotorwatch.formats.options import SignalOptions

_BLOCK_SAMPLES = 1 << 18


def _real(array: NDArray[Any]) -> Values:
    if array.dtype.kind not in "fiu":
        raise InputError(f"the array holds {array.dtype.name} values, not real numbers")
    return array if array.dtype.kind == "f" else array.astype(np.float64)


def _records(array: NDArray[Any]) -> NDArray[Any]:
    """Shape (n,) or (records, n)."""
    if array.size == 0:
        raise InputError("the array is empty")
    if array.ndim not in (1, 2):
        raise InputError(f"the array has {array.ndim} dimensions; 1 is a record, and 2 a record a row")
    if 1 in array.shape:
        return array.reshape(-1)
    if array.ndim == 2 and array.shape[1] < MIN_RECORD_SAMPLES:
        raise InputError(
            f"a record is a row, and rows of {array.shape[1]} samples are too short: transpose it"
        )
    return array


def read_npy(path: Path, options: SignalOptions) -> Iterator[Record]:
    """The mapping only gives the layout: touching it would end the process if the file shrank meanwhile."""
    mapped = np.lib.format.open_memmap(path, mode="r")
    layout = _records(np.asarray(mapped))
    if layout.ndim == 1 or not layout.flags.c_contiguous:
        refuse_above(MAX_FILE_BYTES, layout.nbytes, "bytes in one record or in column order")
        yield Record([FileChannel(_real(_records(np.load(path))))])
        return
    rows, length = layout.shape
    refuse_above(MAX_RECORD_SAMPLES, length, "samples in a record")
    step = max(_BLOCK_SAMPLES // length, 1)
    with path.open("rb") as file:
        file.seek(mapped.offset)
        for start in range(0, rows, step):
            count = min(step, rows - start)
            yield Record(
                [FileChannel(_real(np.fromfile(file, layout.dtype, count * length).reshape(count, length)))]
            )


def refuse_zip_bomb(archive: zipfile.ZipFile) -> None:
    refuse_above(MAX_FILE_BYTES, sum(member.file_size for member in archive.infolist()), "bytes unpacked")


def read_npz(path: Path, options: SignalOptions) -> Iterator[Record]:
    with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
        assert archive.zip
        refuse_zip_bomb(archive.zip)
        arrays = {name: np.asarray(archive[name]) for name in archive.files}
    yield from named_arrays(arrays, options)


def named_arrays(arrays: Mapping[str, NDArray[Any]], options: SignalOptions) -> Iterator[Record]:
    """Each long array is a channel. A scalar is a fact, and so is a vector with a value for each record."""
    rows = max(
        (len(array) for array in arrays.values() if array.ndim == 2 and 1 not in array.shape), default=1
    )
    facts = {
        name: array.reshape(-1)
        for name, array in arrays.items()
        if fact_named(name) and array.size in (1, rows) and array.dtype.kind in "fiuUM"
    }
    channels = [
        FileChannel(_real(_records(array)), *name_and_unit(name))
        for name, array in arrays.items()
        if array.dtype.kind in "fiuc" and array.size >= MIN_RECORD_SAMPLES and name not in facts
        if rows == 1 or array.size != rows
    ]
    if rows > 1:  # one time axis may serve every row
        for channel in channels:
            if channel.values.ndim == 1 and purpose(channel.name, channel.unit) == "time":
                channel.values = np.broadcast_to(channel.values, (rows, len(channel.values)))
        if any(channel.values.shape[:-1] != (rows,) for channel in channels):
            raise InputError("the arrays hold different numbers of records")
    timed = any(purpose(channel.name, channel.unit) == "time" for channel in channels)
    if rows == 1 or (not timed and all(len(values) == 1 for values in facts.values())):
        yield Facts((name, str(values[0])) for name, values in facts.items()).describe(
            channels, options.date_order
        )
        return
    for row in range(rows):
        stated = Facts((name, str(values[row % len(values)])) for name, values in facts.items())
        yield stated.describe(
            [FileChannel(c.values[row], c.name, c.unit) for c in channels], options.date_order
        )
