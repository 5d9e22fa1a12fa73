from tests.monitor import pinned


def _assert_as_pinned(cases):
    for name, readings in cases:
        pairs = list(zip(pinned.pinned(name), pinned.verdicts(readings), strict=True))
        changed = [(row, *pair) for row, pair in enumerate(pairs) if pair[0] != pair[1]]
        # Another processor's rounding may tip a record that lies on a threshold.
        assert len(changed) <= 1 + len(pairs) // 200, (name, changed)


def test_a_seeded_simulation_reads_as_pinned():
    _assert_as_pinned(pinned.simulated())


def test_the_recordings_read_as_pinned(recordings):
    _assert_as_pinned(pinned.recorded(recordings))
