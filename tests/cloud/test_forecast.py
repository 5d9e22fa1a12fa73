"""A time to the limit is given only where it can be trusted."""

import numpy as np
import pytest

from rotorwatch_cloud.health.trend import fit_trend

POINT = {"name": "P", "unit": "um", "alert": 50.0, "danger": 70.0}


@pytest.mark.parametrize("every_s", [1, 10, 60, 3600])
def test_a_step_that_stays_flat_is_no_trend_at_any_time_after_it(every_s):
    rng, trends = np.random.default_rng(0), 0
    for before in (6, 20, 100):
        levels = np.r_[np.full(before, 20.0), 30, np.full(100, 42.0)] + rng.normal(0, 0.4, before + 101)
        for end in range(before + 2, len(levels)):
            trends += fit_trend(every_s * np.arange(end), levels[:end], 1, POINT, faulty=True) is not None
    assert trends == 0


@pytest.mark.parametrize("unit", ["g", "mm/s"])
def test_a_casing_gets_a_tenth_of_a_probes_earliest_time_and_none_while_it_is_sound(unit):
    hours = np.arange(48.0)
    probe, faulty, sound = (
        fit_trend(3600 * hours, 20 + 0.4 * hours, 1, POINT | {"unit": each}, faulty=faulty)
        for each, faulty in (("um", True), (unit, True), (unit, False))
    )
    assert (sound["rate_per_hour"], sound["time_to_limit"]) == (pytest.approx(0.4), None)
    assert faulty["time_to_limit"]["earliest_s"] == pytest.approx(probe["time_to_limit"]["earliest_s"] / 10)
    assert 0 < probe["time_to_limit"]["earliest_s"] < (50 - 38.8) / 0.4 * 3600
