"""An endless stream of samples, cut at its keyphasor's marks into records of 32 revolutions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rotorwatch.formats.assembly.keyphasor import MAX_MISSED_IN_A_ROW, MIN_MARKS, Marks, find_marks
from rotorwatch.signals.spectra import REVOLUTIONS
from rotorwatch.signals.waveform import Samples

MIN_REVOLUTIONS = 8
"""What is still given as a record when the pulses end, or come too slowly for 32."""
LONGEST_RECORD_S = 40.0
"""32 revolutions at 50 rpm."""
_LOOK_AGAIN_S = 0.1


class Cut(NamedTuple):
    samples: Samples
    """(channels, n), from a little before the first mark to a little after the last."""
    marks: Marks | None
    """None where there were no pulses: the shaft stands still, or the keyphasor is lost."""
    age_s: float
    """From the record's start to the newest sample given."""


class Cutter:
    """Records follow each other without a gap. Channel 0 is the keyphasor."""

    def __init__(
        self, sample_rate_hz: float, *, min_pulse: float, timeout_s: float, pulses_per_rev: int = 1
    ) -> None:
        self._pulses_per_rev = pulses_per_rev
        self._rate_hz, self._min_pulse = sample_rate_hz, min_pulse
        self._timeout = max(int(timeout_s * sample_rate_hz), 1)
        self._blocks: list[Samples] = []
        self._held = 0
        self._look_at = 0.0

    def feed(self, block: Samples) -> Iterator[Cut]:
        self._blocks.append(block)
        self._held += block.shape[1]
        if self._held < self._look_at:
            return
        samples = np.concatenate(self._blocks, axis=1)
        while True:
            marks = find_marks(samples[0], self._min_pulse)
            marks = marks[:: self._pulses_per_rev]
            cuts, used = self._cuts(samples, marks if len(marks) >= MIN_MARKS else marks[:0])
            yield from cuts
            samples = samples[:, used:]
            if not used:
                break
        self._blocks, self._held = [samples], samples.shape[1]
        # Looking again only after a tenth more keeps the work in proportion to the samples.
        self._look_at = self._held + max(_LOOK_AGAIN_S * self._rate_hz, self._held / 10)

    def _cuts(self, samples: Samples, marks: Marks) -> tuple[list[Cut], int]:
        """The records that are complete, and how many samples are done with."""
        held = samples.shape[1]
        if len(marks):
            period = marks[-1] - marks[-2]
            ended = held - marks[-1] > (MAX_MISSED_IN_A_ROW + 2) * period
            overdue = held > LONGEST_RECORD_S * self._rate_hz
            marks = marks[marks + period / 2 < held]
            runs = [marks[i : i + REVOLUTIONS + 1] for i in range(0, len(marks) - REVOLUTIONS, REVOLUTIONS)]
            if not runs and (ended or overdue) and len(marks) > MIN_REVOLUTIONS:
                runs = [marks]
            if runs:
                last = runs[-1]
                return [self._marked(samples, run) for run in runs], int((last[-2] + last[-1]) / 2)
            if not (ended or overdue):
                return [], 0
        if held < self._timeout:
            return [], 0
        # Only the older half: the pulses of a machine that is starting may already be in the newer.
        used = max(self._timeout // 2, 1)
        return [Cut(samples[:, :used].copy(), None, held / self._rate_hz)], used

    def _marked(self, samples: Samples, marks: Marks) -> Cut:
        start = max(int(marks[0] - (marks[1] - marks[0]) / 2), 0)
        end = int(marks[-1] + (marks[-1] - marks[-2]) / 2) + 1
        return Cut(samples[:, start:end].copy(), marks - start, (samples.shape[1] - marks[0]) / self._rate_hz)
