"""WAV files. Whole-number samples are read as a share of full scale, so they need `--scale` to be true."""

from collections.abc import Iterator
from pathlib import Path

import soundfile

from rotorwatch.formats.limits import MAX_RECORD_SAMPLES, refuse_above
from rotorwatch.formats.options import SignalOptions
from rotorwatch.formats.record import Channel, Record


def read_wav(path: Path, options: SignalOptions) -> Iterator[Record]:
    with path.open("rb") as file, soundfile.SoundFile(file.fileno(), closefd=False) as sound:
        refuse_above(MAX_RECORD_SAMPLES, sound.frames, "samples in a record")
        frames = sound.read(dtype="float32", always_2d=True)
        yield Record([Channel(values, sample_rate_hz=float(sound.samplerate)) for values in frames.T])
