"""The tuned numbers of measuring. Each was set by reasoning, and checked on its section's data."""

from rotorwatch.signals.units import Quantity

# --- Operating state. Data: simulated starts and stops, and the IMS rig's last, stopped snapshots. ---

TURNING_RPM = 5.0
"""Below this a speed reading means "not turning", or a lost keyphasor."""
SLOW_ROLL = 0.15
"""Of running speed. Below it a probe reads runout alone."""
OPERATING = 0.7
"""Of rated speed, where the plant gives no least operating speed."""
RAMP_PER_S = 0.004
"""A speed changing by this share a second is a run-up or a coast-down. Governors hunt more slowly."""
STILL_SHARE = 0.15
"""Of the baseline's RMS: a machine that moves less has stopped."""
STILL_RMS: dict[Quantity, float] = {"displacement": 1.0, "velocity": 0.15, "acceleration": 0.05}
"""In um, mm/s and m/s2: hum and the neighbours, for a point with no baseline."""
DEAD_SHARE = 0.1
"""Of the level of a still machine. A turning shaft that moves less than that is a dead probe."""

# --- Bands of speed. Data: the simulated healthy month. ---

BAND_WIDTH = 0.06
"""Of speed. Within it a healthy 1X changes by less than load changes it."""
BAND_MARGIN = 0.05
"""A baseline serves this far beyond the speeds that it saw."""
LEAST_BAND_RECORDS = 4
"""For a band beside the fullest one. Fewer are a machine passing through."""

# --- Signal quality. Data: spoiled simulated records, and the real CWRU and IMS ones. ---

CLIPPED_SHARE = 0.02
"""Of samples at a rail. Fewer leave the spectrum as it was, and a bearing's impacts do clip a little."""
DROPOUT_SHARE = 0.125
"""Of a record at one unchanging value."""
SPIKE_CREST: dict[Quantity, float] = {"displacement": 3.5, "velocity": 3.5, "acceleration": 12.0}
"""Peak over RMS. Shaft vibration stays below 3.5; impacts are an accelerometer's business."""
IMPACT_OVER_MEDIAN, IMPACT_OF_LARGEST = 6.0, 0.05
"""A step between samples that is this many times the median, and this share of the largest, is an impact.
Noise makes one in 20,000 samples. A ruined bearing's are of very unequal height."""
SPIKE_OVER_SHARPNESS = 5.0
"""Times what the sharpest fiftieth of the samples stand out by. Whatever recurs fills that fiftieth."""
CENTRED = 0.25
"""Of its RMS: a thrust waveform whose mean is nearer zero than this has had its DC taken out."""
