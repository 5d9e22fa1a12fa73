"""Whatever the bytes, reading gives captures that can be diagnosed, or one clear line."""

import os
import random
import struct
import zipfile

import numpy as np
import openpyxl
import pytest

from rotorwatch.errors import InputError
from rotorwatch.formats import limits
from rotorwatch.formats.assembly.description import machine_from
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.reading import read_captures
from rotorwatch.monitor.measure.batch import Batch
from rotorwatch.monitor.monitor import channels_of
from tests.formats.test_every_format import FILES

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
SCRAPS = [
    b"\n", b",", b";", b"\t", b'"', b"\0", b" ", b"-", b"0", b"1e999", b"nan", b"-inf", b"9" * 400,
    b"\xff\xfe",
    b"time", b"rpm,", b"N/A", b"13/13/13", b"25:61", b"(", b":", b"#", b"1e-320", b"\nrpm,0\n", b"\nfs,0\n",
]  # fmt: skip


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 8])):
        at = rng.randrange(min(len(data), rng.choice([400, 400, len(data)])) + 1)
        span = rng.choice([0, 1, 1, 4, 30, len(data)])
        data[at : at + span] = rng.choice(
            [b"", rng.randbytes(min(span, 30)), rng.choice(SCRAPS), data[at // 2 : at]]
        )
    return bytes(data)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", [name for name in FILES if name != "struct.mat"])
def test_fuzzing_gives_only_clear_errors(tmp_path, name):
    write, options, _ = FILES[name]
    path, options, rng = tmp_path / name, SignalOptions(**options), random.Random(name)
    write(path)
    whole, causes = path.read_bytes(), []
    for _ in range(ROUNDS // (8 if name.endswith(".mat") else 1)):  # each .mat starts a process
        path.write_bytes(damaged(whole, rng))
        try:
            for capture in read_captures(path, options):
                machine = machine_from(capture.machine, {w.point: w.unit for w in capture.waveforms}, options)
                Batch([capture], {machine.name: channels_of(machine, None)[0]})
        except InputError as error:
            causes.append(str(error))
    assert causes
    assert all(cause.isprintable() and len(cause) < 500 for cause in causes), causes


@pytest.mark.parametrize(
    "name", [name for name in FILES if name == "system1.csv" or not name.endswith(("sv", "paper.txt"))]
)
def test_a_file_that_states_its_length_is_never_read_cut_short(tmp_path, name):
    write, options, _ = FILES[name]
    write(path := tmp_path / name)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) * 3 // 4])
    with pytest.raises(InputError, match=r"cut short|has no amplitude"):
        list(read_captures(path, SignalOptions(**options)))


def sparse(path):
    with path.open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)


def claims_to_unpack_to_much(path):
    np.savez_compressed(path, x=np.zeros(100))
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, data.index(b"PK\x01\x02") + 24, 2 * limits.MAX_FILE_BYTES)
    path.write_bytes(data)
    assert zipfile.is_zipfile(path)


def one_far_cell(path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(path)


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("huge.csv", sparse, "bytes, above the limit"),
        ("bomb.npz", claims_to_unpack_to_much, "bytes unpacked, above the limit"),
        ("far.xlsx", one_far_cell, "cells in a sheet, above the limit"),
        ("prose.txt", lambda p: p.write_text("no numbers here\n" * 5000), "no table of numbers"),
        ("ragged.csv", lambda p: p.write_text("1," * 50_000 + "1\n" + "2,3\n" * 50_000), "differ too much"),
        ("many.npz", lambda p: np.savez(p, *np.ones((1025, 16))), "channels, above the limit"),
        ("pickle.npy", lambda p: np.save(p, np.array([{}])), "not a .npy file"),
        ("cube.npy", lambda p: np.save(p, np.ones((2, 2, 64))), "3 dimensions"),
        ("columns.npy", lambda p: np.save(p, np.ones((1024, 2))), "transpose"),
        ("complex.npy", lambda p: np.save(p, np.ones(64, complex)), "not real numbers"),
        ("photo.jpg", lambda p: p.write_bytes(b"\xff\xd8\xff\xe0" + bytes(500)), "not text"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value[-5:] else "",
)
def test_what_is_too_large_or_no_recording_is_refused(tmp_path, name, write, cause):
    write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        list(read_captures(tmp_path / name))
