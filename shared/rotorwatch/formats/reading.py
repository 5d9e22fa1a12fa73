"""Any recording, as captures. The file's extension chooses the reader."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from pathlib import Path

import numpy as np

from rotorwatch.errors import InputError
from rotorwatch.formats.assembly.captures import Assembler
from rotorwatch.formats.assembly.naming import DEFAULT_MACHINE, DEFAULT_POINT, Naming
from rotorwatch.formats.content.labels import key, tidy
from rotorwatch.formats.content.record import Record
from rotorwatch.formats.content.timebase import timed
from rotorwatch.formats.limits import MAX_CHANNELS, MAX_FILE_BYTES, MAX_NPY_BYTES, refuse_above
from rotorwatch.formats.options import SignalOptions
from rotorwatch.plant.schema import Plant
from rotorwatch.signals.waveform import Capture

Reader = Callable[[Path, SignalOptions], Iterator[Record]]
Names = dict[str, str]

_PACKED = ".rwc"
_TEXT = "text:read_text"
_READERS = {
    **dict.fromkeys([".csv", ".tsv", ".tab", ".txt", ".dat", ".asc", ".lvm"], _TEXT),
    **dict.fromkeys([".xlsx", ".xlsm"], "workbook:read_workbook"),
    **dict.fromkeys([".uff", ".unv", ".uff58", ".uff58b", ".ufb", ".ufa"], "uff:read_uff"),
    ".tdms": "tdms:read_tdms",
    ".wav": "wav:read_wav",
    ".mat": "matlab:read_mat",
    ".npy": "arrays:read_npy",
    ".npz": "arrays:read_npz",
}


def is_text(path: Path) -> bool:
    return _READERS.get(path.suffix.lower()) == _TEXT


def is_recording(name: str) -> bool:
    """Whether a folder's file of this name is read. Hidden files and Office's lock files are not."""
    suffix = name[name.rfind(".") :].lower()
    return (suffix in _READERS or suffix == _PACKED) and not name.startswith((".", "~$"))


def _raise(error: InputError) -> None:
    raise error


def files_in(paths: Iterable[Path], refuse: Callable[[InputError], None] = _raise) -> Iterator[Path]:
    """The files, with each folder replaced by the recordings under it in natural order (2 before 10).

    `refuse` is told of a folder that cannot be listed or holds none.
    """

    def unlisted(error: OSError) -> None:
        refuse(InputError(f"{error.filename}: {error.strerror}"))

    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long
            yield path
            continue
        found = False
        for folder, folders, names in os.walk(path, onerror=unlisted):
            folders[:] = sorted((name for name in folders if not name.startswith(".")), key=natural_order)
            for name in sorted(filter(is_recording, names), key=natural_order):
                found = True
                yield Path(folder, name)
        if not found:
            refuse(InputError(f"{path}: no recordings in this folder"))


def natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def read_captures(
    path: Path | str,
    options: SignalOptions | None = None,
    *,
    remembered: SignalOptions | None = None,
    plant: Plant | None = None,
) -> Iterator[Capture]:
    """One file's captures, lazily and at their native sampling. Every failure is an InputError naming it.

    `options` override the file, and `remembered` ones only fill its gaps. With a `plant`, captures carry the
    plant's machine and point names, and its units and rated speeds fill what gaps remain.
    """
    with named_failures(path):
        captures = _captures(Path(path), options or SignalOptions(), remembered or SignalOptions(), plant)
        if (first := next(captures, None)) is None:
            raise InputError("no waveform in the file")
        yield first
        yield from captures


def stated_times(path: Path) -> list[datetime] | None:
    """The times of a file's captures, where its format gives them for much less than reading it."""
    if path.suffix.lower() != _PACKED:
        return None
    from rotorwatch.formats.packed import skim_times

    with named_failures(path), path.open("rb") as stream:
        size = path.stat().st_size
        return skim_times(stream, size) if size <= MAX_FILE_BYTES else None


@contextmanager
def named_failures(path: Path | str) -> Iterator[None]:
    """Whatever keeps a file from being read becomes an InputError that names it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from error
    except MemoryError:
        raise InputError(f"{path}: there is not enough memory to read it") from None
    except ModuleNotFoundError as error:
        raise InputError(
            f'{path}: reading it needs {error.name}: pip install "rotorwatch[formats]"'
        ) from error


def _captures(
    path: Path, options: SignalOptions, remembered: SignalOptions, plant: Plant | None
) -> Iterator[Capture]:
    suffix = path.suffix.lower()
    size = path.stat().st_size
    if size == 0 and path.is_file():
        raise InputError("the file is empty")
    refuse_above(MAX_NPY_BYTES if suffix == ".npy" else MAX_FILE_BYTES, size, "bytes")
    if suffix == _PACKED:
        from rotorwatch.formats.packed import read_packs

        with path.open("rb") as stream:
            yield from _renamed(read_packs(stream, size), Naming(options, plant), options)
        return
    assembler = Assembler(options, remembered, plant)
    dated = options.over(SignalOptions(date_order=remembered.date_order))
    records = _records(path, _READERS.get(suffix, _TEXT), dated)
    while True:
        with np.errstate(all="ignore"):  # infinities are the monitor's to judge
            if (record := next(records, None)) is None:
                return
            captures = [capture for part in timed(record) for capture in assembler.captures(part)]
        yield from captures


def _records(path: Path, reader_name: str, options: SignalOptions) -> Iterator[Record]:
    module, function = reader_name.split(":")
    reader: Reader = getattr(import_module(f"rotorwatch.formats.readers.{module}"), function)
    try:
        yield from reader(path, options)
    except (InputError, ModuleNotFoundError, PermissionError):
        raise
    except Exception as error:
        if reader_name == _TEXT:
            raise
        # The binary formats' libraries raise every kind of error on a damaged file.
        cause = tidy(str(error))[:160] or type(error).__name__
        raise InputError(f"damaged, cut short or not a {path.suffix.lower()} file: {cause}") from error


def _renamed(captures: Iterable[Capture], naming: Naming, options: SignalOptions) -> Iterator[Capture]:
    """A packed capture states everything about its signals, so only their names and choice can change."""
    wanted = {key(name) for name in options.channels or ()}

    @lru_cache(maxsize=MAX_CHANNELS)
    def placed(machine: str, sampled: tuple[str, ...], stated: tuple[str, ...]) -> tuple[str, Names | None]:
        """The new names of the points that are kept, or None if nothing changes."""
        names = dict.fromkeys([*sampled, *filter(naming.holds, stated)])
        kept = [name for name in names if not wanted or key(name) in wanted]
        if not names:
            return machine, {}
        if not kept:
            raise InputError(f"none of the channels asked for is among: {', '.join(names):.200}")
        machine, points, _ = naming.place(
            None if machine == DEFAULT_MACHINE else machine,
            [None if name == DEFAULT_POINT else name for name in kept],
        )
        same = points == kept and {*kept} >= {*sampled, *stated}
        return machine, None if same else dict(zip(kept, points, strict=True))

    for capture in captures:
        sampled = tuple([waveform.point for waveform in capture.waveforms])
        capture.machine, names = placed(capture.machine, sampled, tuple(capture.status))
        if names is not None:
            capture.waveforms = [waveform for waveform in capture.waveforms if waveform.point in names]
            capture.status = {names[name]: each for name, each in capture.status.items() if name in names}
            for waveform in capture.waveforms:
                waveform.point = names[waveform.point]
        yield capture
