"""MATLAB files up to version 7: each long variable, or field of a struct, is a channel."""

import io
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rotorwatch.errors import InputError
from rotorwatch.formats.content.labels import tidy
from rotorwatch.formats.content.record import Record
from rotorwatch.formats.content.timebase import MIN_RECORD_SAMPLES
from rotorwatch.formats.limits import MAX_FILE_BYTES
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.readers.arrays import named_arrays

# Case Western Reserve University's bearing files: X274_DE_time, X274_FE_time, X274RPM.
_CWRU = re.compile(r"X(\d+)(?:_([A-Z]{2})_time|(RPM))")


def _variables(path: Path) -> dict[str, NDArray[Any]]:
    script = Path(__file__).with_name("matlab_child.py")
    with path.open("rb") as file:
        child = subprocess.run(
            [sys.executable, "-P", script, str(MAX_FILE_BYTES)], stdin=file, capture_output=True
        )
    if child.returncode:
        said = child.stderr.decode(errors="replace").splitlines() if child.returncode == 1 else []
        raise InputError(tidy(said[-1])[:200] if said else "damaged, or not a .mat file")
    return {name[1:]: array for name, array in np.load(io.BytesIO(child.stdout)).items()}


def read_mat(path: Path, options: SignalOptions) -> Iterator[Record]:
    runs: dict[str, dict[str, NDArray[Any]]] = {}
    for name, value in _variables(path).items():
        cwru = _CWRU.fullmatch(name)
        arrays = runs.setdefault(cwru[1] if cwru else "", {})
        if value.ndim == 2 and value.shape[1] < MIN_RECORD_SAMPLES:  # MATLAB's habit: a channel a column
            arrays |= {f"{name}{i}": column for i, column in enumerate(value.T, 1)}
        else:
            arrays[(cwru[2] or cwru[3]) if cwru else name] = value
    if len(runs) > 1:
        runs.pop("", None)
    for arrays in runs.values():
        yield from named_arrays(arrays, options)
