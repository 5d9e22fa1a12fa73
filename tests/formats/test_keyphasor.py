import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.formats.assembly.continuous import Cutter
from rotorwatch.formats.assembly.keyphasor import find_marks, once_a_turn


def pulses(turns):
    """A notch whose falling edge is half way down at each whole turn."""
    past = (turns + 0.5) % 1 - 0.5
    return -10 - 8 * np.clip(0.5 + np.minimum(past, 0.1 - past) / 0.04, 0, 1)


@given(
    period=st.floats(60, 400), growth=st.floats(0, 1), sign=st.sampled_from([1, -1]), seed=st.integers(0, 99)
)
def test_marks_fall_on_the_leading_edge_at_any_speed_polarity_and_acceleration(period, growth, sign, seed):
    index = np.arange(int(20 * period))
    turns = 0.5 + index / period * (1 + growth * index / len(index) / 2)
    marks = find_marks(sign * pulses(turns) + np.random.default_rng(seed).normal(0, 0.15, len(index)))
    assert len(marks) >= int(turns[-1] - 0.05)
    np.testing.assert_allclose(np.interp(marks, index, turns), np.arange(1, len(marks) + 1), atol=0.004)


@given(
    missed=st.sets(st.integers(3, 36), max_size=3),
    extra=st.sets(st.integers(3, 36), max_size=3),
    at=st.floats(0.02, 0.85),
)
def test_missed_pulses_are_put_back_and_extra_ones_dropped(missed, extra, at):
    true = 1000 * np.sqrt(40 + np.arange(40.0))
    seen = [
        *np.delete(true, list(missed)),
        *(true[i] + (0.5 if missed else at) * (true[i + 1] - true[i]) for i in extra),
    ]
    np.testing.assert_allclose(once_a_turn(np.sort(seen)), true, atol=4)


def test_a_scratch_that_pulses_on_every_turn_does_not_double_the_speed():
    true = 100.0 * np.arange(1, 20)
    np.testing.assert_array_equal(once_a_turn(np.sort([*true, *(true + 20)])), true)


@pytest.mark.parametrize(
    "signal", [np.zeros(5000), np.full(5000, np.nan), np.random.default_rng(1).normal(size=5000)]
)
def test_a_dead_channel_has_no_marks(signal):
    assert len(find_marks(signal)) == 0


@given(block=st.integers(50, 9000))
def test_a_stream_is_cut_alike_however_it_arrives(block):
    turns = 0.5 + np.arange(14_000) / 100
    stream = np.array([pulses(turns), turns], np.float32)
    cutter = Cutter(1000.0, min_pulse=1, timeout_s=4)
    cuts = [
        cut for start in range(0, len(turns), block) for cut in cutter.feed(stream[:, start : start + block])
    ]
    spans = [np.interp(cut.marks[[0, -1]], np.arange(cut.samples.shape[1]), cut.samples[1]) for cut in cuts]
    np.testing.assert_allclose(spans, [[1, 33], [33, 65], [65, 97], [97, 129]], atol=0.001)


def test_a_machine_that_stops_gives_its_last_turns_and_then_records_without_marks():
    stream = np.array([pulses(np.minimum(0.5 + np.arange(12_000) / 100, 44.5))] * 2, np.float32)
    cutter = Cutter(1000.0, min_pulse=1, timeout_s=4)
    cuts = [cut for start in range(0, 12_000, 500) for cut in cutter.feed(stream[:, start : start + 500])]
    assert [None if cut.marks is None else len(cut.marks) - 1 for cut in cuts] == [32, 11, None, None]
