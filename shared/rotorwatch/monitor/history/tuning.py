"""The numbers of persistence and change over time. They are reasoned, and checked on simulation alone."""

# --- Persistence. Data: the healthy month, and flicker at every rhythm. ---

VOTE_LIFE_S = 900.0
"""Nine records a minute apart all vote, and an hourly one stands alone."""
FROZEN_REPEATS = 2
"""One repeat may be a source sending again after a reconnect."""
SURE = 0.9
"""A named fault this confident needs no second sighting, even at grade 1."""
CONFIRM_AFTER_S = 10.0
"""Anything more doubtful, and a bad signal, must be seen again this much later."""
FORGET_AFTER_S, FORGET_AFTER_RECORDS = 600.0, 3
"""Once both have passed without it, a sighting no longer counts."""
RELAPSE_HOLDS = 8
"""A point that gets worse within this many holds of recovering is flickering, and its hold doubles."""
MAX_HOLD_FACTOR = 16

# --- Changes of speed. Data: starts and stops of a minute to an hour, at every data rate. ---

SPEED_STEP = 0.015
"""More than the error of a speed found without a keyphasor."""
SPEED_JUMP = 0.15
"""Between two records, however far apart: the machine has only just got here."""
NEXT_STEP_S, NEXT_SLOW_STEP_S = 5.0, 120.0
"""A ramp that goes on takes its next step within this time; a slow start or stop, within that."""
PASSAGE_S = 600.0
"""A step that took longer shows nothing of what the speed is doing now."""
WHIP_SPEED_CHANGE, WHIP_HZ_WITHIN = 0.04, 0.015
"""Whirl follows the speed. A line that stays this close while the speed changes by more is whip."""

# --- Deep surge. Data: simulated surge cycles, and load steps. ---

SWINGS = 4
"""Two whole cycles. A load step is one swing, and a passing upset two."""
SWINGS_WITHIN_S = 8.0
"""Two cycles at 0.3 Hz, with room for the records' spacing."""
SURGE_HOLD_S = 30.0
"""A compressor that has just surged is not healthy between cycles."""
AXIAL_SWING_UM = 30.0
RADIAL_SWING_UM = 12.0
"""Well above what load and temperature move a shaft within seconds."""
BURST_RATIO = 2.0
"""Of the overall level."""
BURST_SHARE = 0.2
"""Of 1X: a line in the surge range that comes and goes by this much."""
SURGE_GRADE = 3
"""Every cycle throws the rotor against its thrust bearing."""
