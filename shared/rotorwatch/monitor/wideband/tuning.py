"""The wide-band analyser's tuned numbers.

Each was set by reasoning, and checked on simulated pumps, fans, motors and gearboxes and on every real
recording in the casing benchmark.
"""

# --- The baseline. ---

UPPER = 0.9
"""The share of healthy records that a line's usual height, or a band's usual floor, covers."""
NOISE_PEAKS = 2.0
"""Times the median around it: what one record's noise reaches often, wherever it happened not to."""
LINE_EXPONENTS, FLOOR_EXPONENTS = (1.5, 3.0), (1.0, 2.0)
"""How levels are taken to follow speed, down and up. Both err on the loud side."""
SEEN_WITHIN, UNSEEN_SLOPE, RESONANCE = 0.03, 15.0, 2.2
"""Further than this from the baseline's speed a line may be entering a resonance, which lifts it so far."""
LOWEST_ORDER, LOWEST_BINS = 0.1, 3.5
"""Below these an accelerometer shows mostly its own drift."""

# --- Lines. Growth is over the usual height, and a share is of the baseline's RMS. ---

GROWTH = 3.2
"""10 dB. On healthy plant motors, belts' and neighbours' lines double, and a third octave has risen 9 dB."""
KNOWN_GROWTH = 2.0
"""Of a line at a rate that the plant declares, which cannot be a neighbour's."""
BELT_GROWTH = 2.6
"""A healthy belt's lines come and go more than a shaft's."""
SHARE, VELOCITY_SHARE, KNOWN_SHARE = 0.1, 0.2, 0.04
"""The least that all grown lines must add up to, as measured or as velocity."""
GROSS_GROWTH, GROSS_SHARE = 8.0, 0.015
"""A line that has grown so much counts though it is small."""
FAINT_MM_S, FAINT_M_S2 = 0.07, 0.02
"""An undeclared line under both, in RMS, is what any neighbour puts on a quiet machine."""
FEW_RECORDS = 0.5
"""Every tolerance is wider by this over the number of records learned."""
PROBE_SHARES = 3.0
"""Times every share, on a shaft probe. Above 16X it shows mostly its track and its electronics."""
WANDER, UNSURE_WANDER = 0.015, (0.04, 1.0)
"""How far a line that is not locked to the shaft may move, and any line where a fixed or a variable speed is
unsure."""
TONE = 4.0
"""Times the median around it. Only such a peak is given a name."""
MOST_LINES = 96
PLAN_SHARE, PLAN_GROWTH = 0.5, 8.0
"""Either makes grade 2, and only a limit more. The first needs `GROWTH` too: grade 2 alerts on one record,
and a line that was always large scatters to twice its height a few times a year."""

# --- The floor between the lines, in dB over its usual level. ---

BAND_DB, WIDE_DB, PUMP_DB = 10.0, 6.0, 4.0
"""Of one third octave; of `WIDE` together; and of those on a pump, where cavitation starts at 5 dB."""
WIDE = 4
LEAST_BINS = 10
FLOOR_SHARE = 0.02
"""Of the baseline's RMS, for the noise that was added."""
CAVITATION_HZ = 400.0
"""Collapsing bubbles are heard above this, and turbulence below."""
PLAN_DB = 10.0
RESTLESS_DB, RESTLESS_ORDER = 1.5, 4.0
"""A pump whose floor has risen even so little above this order is off its flow, and its 2X is no
misalignment."""

# --- A record of under four turns. Data: the first 40 % of six FEMTO bearings' lives. ---

SHORT_DB = 3.5
"""More on every limit, since one knock or one patch of dry race is the whole record."""
RINGING_HZ, RINGING_DB = 8000.0, 12.0
"""More again on a line or a third octave up here, where a new bearing gains 15 dB as it runs in."""

# --- Families. ---

FAMILY_SHARE = 0.25
"""Of the grown lines' power, as measured or as velocity. Less is chance, or another fault's symptom."""
PLACE_BINS, PLACE_SHARE = 0.3, 0.0015
"""How far off its rate a line may be, in bins and as a share."""
MAINS_BINS, MAINS_SHARE = 0.15, 0.002
SLIPS = (0.002, 0.06)
"""Of an induction motor, from no load to a small one's full load."""
SIDEBANDS = 5
"""Looked at on either side of a mesh harmonic."""
WOBBLE, ON_COMB = 0.005, 0.6
"""A real gearbox's speed swings so far within a record, which smears its sidebands. They must still gather:
the mean cosine of their places between two steps is 0 by chance."""
BELT_RATES = (0.08, 0.8)
"""Of the slower shaft. A belt is longer than its larger sheave is round."""
BELT_HARMONICS = 8

# --- What the rotor analyser names on a casing. ---

EXACT_BINS = 0.3
"""A line further than this from a harmonic is not the shaft's."""
HIGHEST_LEAD, SECOND_LINE = 8.5, 0.3
"""Looseness and rub are led by a low order, with another at least this share of it in velocity."""
