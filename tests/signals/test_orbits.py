import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rotorwatch.signals.orbits import circle_weights, full_spectrum
from rotorwatch.signals.spectra import order_lines


@given(x_deg=st.floats(-180, 180), apart=st.floats(30, 150), swapped=st.booleans(), clockwise=st.booleans())
def test_two_probes_at_any_angles_recover_both_circles(x_deg, apart, swapped, clockwise):
    y_deg = x_deg + (-apart if swapped else apart)
    turning = 2 * np.pi * np.arange(1024) / 32 * (-1 if clockwise else 1)
    shaft = 3 * np.exp(1j * (turning + 0.4)) + np.exp(-1j * (turning + 2))
    probes = (shaft * np.exp(-1j * np.radians([[x_deg], [y_deg]]))).real.astype(np.float32)
    (x, y), _ = order_lines(probes, 32)
    forward, reverse = full_spectrum(x, y, *circle_weights(x_deg, y_deg, clockwise=clockwise))
    assert (forward[32], reverse[32]) == pytest.approx((3, 1), rel=1e-3)
