"""Run as a script: a .mat file on standard input becomes an .npz on standard output.

It has a process of its own because SciPy's reader crashes the interpreter on some damaged files.
"""

import io
import math
import sys
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from scipy.io import matlab


def _fields(variables: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """The numbers and texts, with each struct's fields in its place."""
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _fields(value)
        elif not name.startswith("__") and not isinstance(value, list) and np.asarray(value).dtype != object:
            yield name, value


def _convert(max_bytes: int) -> bytes:
    file = io.BytesIO(sys.stdin.buffer.read())
    if matlab.matfile_version(file)[0] == 2:
        sys.exit("MATLAB 7.3 (HDF5) files are not read: save it with -v7")
    if 8 * sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)) > max_bytes:
        sys.exit(f"it unpacks to more than the limit of {max_bytes:,} bytes")
    arrays = io.BytesIO()
    np.savez(
        arrays, **{f"_{name}": value for name, value in _fields(matlab.loadmat(file, simplify_cells=True))}
    )
    return arrays.getvalue()


if __name__ == "__main__":
    try:
        sys.stdout.buffer.write(_convert(int(sys.argv[1])))
    except Exception as error:
        sys.exit(f"damaged, cut short or not a .mat file: {error}")
