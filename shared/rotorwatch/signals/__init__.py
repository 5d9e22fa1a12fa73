"""Waveforms and what is computed from them: units, order tracking, spectra, envelopes."""
