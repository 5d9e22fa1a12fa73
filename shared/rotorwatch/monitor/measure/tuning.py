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

# --- Speed with no keyphasor. Data: simulated belt, pump and gear trains, and every real recording. ---

SPEED_SEARCH = 0.075
"""How far from its nominal speed a shaft is looked for. Motors slip, and nameplates are rounded."""
NAMEPLATE_SPREAD, USUAL_SPREAD, USUAL_WEIGHT = 0.04, 0.008, 3.0
"""A line counts for less away from the nominal speed, and for more where the baseline's 1X was."""
SPEED_DRIFT = 0.025
"""Within one record. Two speeds further apart are rivals."""
PROMINENT = 4.7
"""Times the floor. Noise reaches it on one line in 50,000."""
FAINT = 0.6
"""Of that: a line that may back a comb."""
CLEAR_MERIT = 1.5
"""A 1X 1.6 times as high as counts, which is enough to follow from segment to segment."""
LEAST_TURNS = 3.8
"""With fewer, a Hann window cannot part one harmonic from the next."""
MAINS_BINS, MAINS_DRIFT, MAINS_WEIGHT = 0.1, 0.001, 0.1
"""A line this near the mains, in bins and as a share, counts for so little."""
PASSING_MAINS_WEIGHT = 0.5
"""At variable speed, since the shaft's own lines pass over the mains."""
MESH_WITHIN = 0.006
"""Of where the shaft's own lines put it."""
KNOWN_TRUST, SUPPLY_TRUST = 20.0, 0.001
"""In refining a speed: for a declared vane count, and for a harmonic that twice the supply lies beside."""
RIVAL, COMB_RIVAL = 0.8, 0.9
"""A second line, or a second comb, this good leaves the speed unsure."""
LEAST_MEMBERS = 3
"""One stray line fits some comb by chance. 1X and a known order count twice."""
HARMONIC_WEIGHT, ONE_X_WEIGHT, MOST_CANDIDATES = 0.7, 3.0, 200
"""A known order's line weighs 1. A belt's many harmonics must not outweigh the shaft's few."""
VARIABLE_OPERATING, OVERSPEED = 0.3, 1.25
"""Of rated speed: a drive's range, where the plant gives no least speed. A 50 Hz motor may be run at 60."""
STARTING, STARTING_WEIGHT, DRIVE_WEIGHT = 0.4, 0.7, 2.0
"""A start is looked for down to this share of the least speed, and must fit better. A drive's word counts."""
LOADED_SLIP = 0.015
"""Of an induction motor, where its drive gives only the frequency."""

# --- A start or stop with no speed signal. Data: the real belt-drive motor's, and simulated ones. ---

LANDMARKS, LANDMARK_OVER_FLOOR, LANDMARK_SHARE = 5, 3.0, 0.05
"""So many of a baseline's lines, this far over their floor, and this share of the tallest in velocity."""
LANDMARK_GONE, LANDMARK_REACH = 0.45, 0.015
"""Of its usual height, and of its order where the speed is unsure."""
LANDMARK_THERE, LANDMARKS_SERVE, WITHOUT_LANDMARKS = 0.6, 0.1, 0.2
"""In choosing a variable speed: the share of its height that counts in full, how far from its band's speed
a line is asked for, and what is left of a comb's score with none of them."""
QUIETER, QUIETER_IF_UNSURE = 0.85, 2.5
"""Times the usual RMS. A louder record is never explained away as a start."""
SMEARED = 0.3
"""Two bins either side of a line, together, over its top. A steady one's reach 0.23."""
LEAST_SWEEP, WIDEST_SWEEP, SWEEP_PER_S = 0.015, 0.5, 0.025
"""From one end of a record to the other, and in a second.
A real gearbox's steady speed swings by half that."""
DRIFT_PER_S = 0.008
"""A slower sweep is a drift, which a long record's segments follow."""
SWEEP_OVER_FLOOR, SWEEP_OVER_STEADY, SWEEP_FIT, SWEEP_EVIDENCE = 2.5, 1.1, 0.4, 4.0
"""Lines this high must fit so much better moved than in place, and account for this share of all."""
SWEEP_TURNS = 12
"""With fewer, each half has so few lines that some shift fits them by chance."""
LOUDEST_SWEEP = 3.0
"""Times the usual RMS, as in passing a resonance."""
SWITCHING = 2.5
"""One end of a record over the other."""
OFF_SHARE, PASSING_SHARE = 0.2, 0.65
"""Of the louder healthy records' RMS: below these a record with no keyphasor, and one with an unsure speed,
is not learned from."""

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
