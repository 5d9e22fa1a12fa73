"""Files in the layouts that no library writes in one call."""

import numpy as np


def write_ams(path, samples, rate_hz):
    lines = [
        "    Waveform Amplitudes",
        "    Equipment: Test compressor",
        "    Meas. Point:  K-7   -C1H  -->  Compressor Outboard Horizontal",
        "    Date/Time:  05-Mar-26 07:08:09   Amplitude:  Displacement in Microns",
        " Time (mS) Amplitude" * 4,
    ]
    cells = [
        f"{1000 * i / rate_hz:9.4g} {value:9.4g}".replace("e-0", "-")
        for i, value in enumerate(samples.tolist())
    ]
    rows = -(-len(cells) // 4)
    path.write_text("\n".join([*lines, *(" ".join(cells[row::rows]) for row in range(rows)), ""]))


def write_uff(path, channels, rate_hz, *, binary):
    """Dataset 58 in single precision, with the speed in a free-text line."""
    parts = []
    for name, samples in channels.items():
        kind = f"    58b{1:6}{2:6}{11:12}{4 * len(samples):12}{0:6}{0:6}{0:12}{0:12}" if binary else "    58"
        axes = [(17, "Time", "s"), (8, "Displacement", "um"), (0, "NONE", "NONE"), (0, "NONE", "NONE")]
        lines = [
            "    -1", kind, "NONE", "rpm=6000", "05-Mar-26 07:08:09", "NONE", "NONE",
            f"{1:5}{0:10}{0:5}{0:10} {name:10}{1:10}{1:4} {'NONE':10}{0:10}{0:4}",
            f"{2:10}{len(samples):10}{1:10}{0:13.5E}{1 / rate_hz:13.5E}{0:13.5E}",
            *(f"{code:10}{0:5}{0:5}{0:5} {label:20} {unit:20}" for code, label, unit in axes),
        ]  # fmt: skip
        values = [f"{value:13.5E}" for value in ([] if binary else samples.tolist())]
        lines += ["".join(values[i : i + 6]) for i in range(0, len(values), 6)]
        parts += [
            "\n".join([*lines, ""]).encode(),
            np.asarray(samples, "<f4").tobytes() * binary,
            b"    -1\n",
        ]
    path.write_bytes(b"".join(parts))
