"""Pumps, motors, fans and gearboxes on one accelerometer, beside a plain third-octave detector."""
