"""WAV files. Whole-number samples are read as a share of full scale, so they need `--scale` to be true."""

import re
from collections.abc import Iterator
from pathlib import Path

import soundfile

from rotorwatch.errors import InputError
from rotorwatch.formats.content.record import FileChannel, Record
from rotorwatch.formats.limits import MAX_RECORD_SAMPLES, refuse_above
from rotorwatch.formats.options import SignalOptions

_UNKNOWN_SIZE = 0x7FFF0000


def read_wav(path: Path, options: SignalOptions) -> Iterator[Record]:
    with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
        refuse_above(MAX_RECORD_SAMPLES, sound.frames, "samples in a record")
        # The library quietly reads what there is. A recorder that streams declares the largest size.
        short = re.search(r"^data : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE)
        if short and int(short[2]) + 8 < int(short[1]) < _UNKNOWN_SIZE:
            raise InputError(f"cut short: it holds {short[2]} of the {short[1]} bytes it declares")
        frames = sound.read(dtype="float32", always_2d=True)
        yield Record([FileChannel(values, sample_rate_hz=float(sound.samplerate)) for values in frames.T])
