from datetime import UTC, datetime, timedelta

import pytest

from rotorwatch_edge.host.clock import Clock

NOW = datetime(2027, 3, 1, tzinfo=UTC)
Y2K = datetime(2000, 1, 1, tzinfo=UTC)


class Computer:
    def __init__(self, wall, last_known=None):
        self.wall, self.uptime_s = wall, 100.0
        self.clock = Clock(
            last_known and last_known.timestamp(),
            wall=lambda: self.wall.timestamp(),
            monotonic=lambda: self.uptime_s,
        )

    def after(self, seconds):
        self.wall += timedelta(seconds=seconds)
        self.uptime_s += seconds
        return self.clock.now()


@pytest.mark.parametrize("wrong", [Y2K, datetime(2099, 1, 1, tzinfo=UTC)])
def test_a_clock_that_jumps_to_2000_or_the_far_future_is_ignored_and_reported(wrong):
    computer = Computer(NOW)
    computer.wall = wrong
    assert computer.after(60) == NOW + timedelta(seconds=60)
    assert str(wrong.year) in computer.clock.problem
    computer.wall = NOW + timedelta(seconds=61)
    assert computer.after(0) == computer.wall
    assert computer.clock.problem is None


def test_a_boot_in_2000_counts_on_from_the_last_stored_time_until_the_clock_is_set():
    computer = Computer(Y2K, last_known=NOW)
    assert computer.after(10) == NOW + timedelta(seconds=10)
    assert computer.clock.problem
    computer.wall = NOW + timedelta(days=800)
    assert computer.after(0) == computer.wall


def test_a_step_by_ntp_after_days_switched_off_is_followed():
    computer = Computer(NOW)
    computer.wall += timedelta(days=3)
    assert computer.after(0) == computer.wall
    assert computer.clock.problem is None


@pytest.mark.parametrize("wall", [Y2K, NOW + timedelta(days=20_000), NOW - timedelta(hours=1)])
def test_the_clouds_time_overrules_a_wrong_clock(wall):
    computer = Computer(wall)
    computer.clock.hear_cloud(NOW)
    assert computer.after(5) == NOW + timedelta(seconds=5)
    assert computer.clock.problem


def test_once_the_cloud_has_confirmed_the_time_even_a_modest_jump_is_ignored():
    computer = Computer(NOW)
    computer.clock.hear_cloud(NOW)
    computer.wall += timedelta(days=3)
    assert computer.after(5) == NOW + timedelta(seconds=5)
